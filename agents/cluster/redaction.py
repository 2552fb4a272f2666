"""The one redaction boundary. Everything read from a cluster or typed by a person passes through it.

Three things mark a secret: the name it goes by, its shape, and having been seen under a secret's name
before. A short bare password that we never saw named cannot be recognised.
"""

import hmac
import re
import secrets
from itertools import pairwise
from typing import Any

MASK = "[redacted"
_MASKED = f"{MASK}]"
_KEY = secrets.token_bytes(16)
_MOST_LEARNED = 2000

_SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd?|auth|pin|salt|sig|dsn)(?![a-z])|secret|token|credential"
    r"|(?:api|access|private|secret|signing|licen[sc]e|encryption|account|master|auth|client|app)[_.-]?key"
    r"|[_.-]key(?![a-z])|authorization|cookie|signature|webhook[_.-]?url|connection[_.-]?string)s?"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|^key$", re.I)
# These name or describe a secret; they do not hold one.
_ABOUT_A_SECRET = re.compile(r"(?:name|ref|file|path|dir|ttl|seconds|timeout|expiry|enabled|mode|type)s?$", re.I)
_COMPLAINT = re.compile(
    r"(?:error|failed|invalid|expired|missing|unauthorized|forbidden|denied|permission|not|no|unable|cannot|could"
    r"|connection|context|dial|open|timeout|required|must|x509|secrets?|get|post)[:.,;]?",
    re.I,
)
_NOT_A_VALUE = re.compile(r"(?:(?i:true|false|null|none)|\$\{\w+\}|\$\(\w+\)|\$[A-Z][A-Z_]*\d?|\*+)[.,;]?")
_IMAGE_TAG = re.compile(r"[\w-]+:(?:v\d{1,4}|v?\d{1,4}\.\d+[\w.-]{0,20}|latest)[.,;:]?")
_VALUE = r"""(?P<value>\\?"[^"\n]{1,2000}"|'[^'\n]{1,2000}'|“[^”\n]{1,2000}”|(?:[^\s"'&]|&(?!\w+=)){1,2000})"""
_NAMED = re.compile(
    rf"""(?P<name>{_SECRET_WORD}[\w-]{{0,40}})\\?["']?[ \t]{{0,3}}(?:=>|[:=])[ \t]{{0,8}}"""
    rf"(?:(?:Bearer|Basic|Token|[|>][+-]?\n)[ \t]{{1,20}})?{_VALUE}",
    re.I,
)
_IN_CONTEXT = [
    re.compile(pattern, re.I)
    for pattern in (
        r"://[^\s/:@]{0,200}:(?P<value>[^\s]{1,500})@(?=[\w\[])",
        r"(?m)^[ \t]{0,40}[\w.-]{0,60}?pass(?:word|phrase)(?:: | = )(?P<value>[^\s\"'|>][^\n]{1,500})",
        r"(?<![\w:])\w{1,64}:(?P<value>[^\s@]{1,200})@(?:tcp|unix)\(",
        rf"(?<![\w-])--?[\w-]{{0,30}}?{_SECRET_WORD}[ \t]+(?!-){_VALUE}",
        r"\b(?:Bearer|Basic)[ \t]+(?P<value>(?=[a-z]*[\d=_.-])[\w.~+/=-]{8,4000})",
        r"\b(?:password|passphrase|token|api key)(?: is| was)?[ \t]+[\"'`]?(?P<value>(?=[a-z_-]*\d)[^\s\"'`]{6,200})",
        r"\b(?:mysql\w*|mariadb)\b[^\n]{0,200}? -p(?P<value>\S{3,200})",
        r"(?:\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =][\"']?[^\s:]{1,64}:|\bredis-cli\b[^\n]{0,200}? -a )(?P<value>\S+)",
        r"<(\w{0,30}(?:password|secret|token))>(?P<value>[^<]{1,500})</\1>",
        rf"name[\"']?: ?[\"']?\w{{0,60}}?{_SECRET_WORD}[\"']?,?\s{{1,40}}[\"']?value[\"']?: ?{_VALUE}",
    )
]
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|\Z)"
    r"|\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|x(?:ox[a-z]|app)-[\w-]{8,}|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|whsec|npm|hf)_\w{12,}|(?:glpat|sk)-[\w-]{16,})"
    r"|(?<=hooks\.slack\.com/)[\w/]+"
)
_RUN = re.compile(r"[A-Za-z0-9+/_=-]{20,}")
_HEX_VALUE = re.compile(r"[0-9a-fA-F]{32,}")
_ONE_WORD = re.compile(r"[^\s/:,]{10,}")
# Identifiers that the API server makes up or validates; scanning them would only cost time.
_PLAIN_FIELDS = frozenset(
    {"uid", "name", "namespace", "kind", "apiVersion", "resourceVersion", "containerID", "imageID", "image", "type"}
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _looks_random(word: str) -> bool:
    """Mixed case and digits that change class more often than any CamelCase name does."""
    classes = ["d" if c.isdigit() else "u" if c.isupper() else "l" for c in word if c.isalnum()]
    changes = sum(a != b and (a, b) != ("u", "l") for a, b in pairwise(classes))
    return len(set(classes)) == 3 and changes >= max(4, len(classes) * 0.28)


def _hide(match: re.Match[str]) -> str:
    value, name = match["value"], match.groupdict().get("name", "")
    if MASK in value or _NOT_A_VALUE.fullmatch(value.strip("\"'")) or _ABOUT_A_SECRET.search(name):
        return match[0]
    # "cannot fetch token: connection refused", and "auth-api:1.4"
    if (_COMPLAINT.fullmatch(value.partition(" ")[0]) and match[0].endswith(f": {value}")) or _IMAGE_TAG.fullmatch(
        match[0]
    ):
        return match[0]
    return match.string[match.start() : match.start("value")] + _MASKED + match.string[match.end("value") : match.end()]


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def redact(text: str) -> str:
    """Hide what is recognisable as a secret from the text alone."""
    if len(text) < 7:
        return text
    text = _SHAPES.sub(_MASKED, text)
    for pattern in (*_IN_CONTEXT, _NAMED):
        text = pattern.sub(_hide, text)
    return _RUN.sub(lambda run: _MASKED if _looks_random(run[0]) else run[0], text)


class Redactor:
    """Also remembers the secrets it has hidden in settings, to hide them where they appear bare, as in a log."""

    def __init__(self) -> None:
        self._learned: set[str] = set()

    def text(self, text: str) -> str:
        for secret in sorted((each for each in self._learned if each in text), key=len, reverse=True):
            text = text.replace(secret, _MASKED)
        return redact(text)

    def setting(self, name: str, value: str) -> str:
        """A named value, such as an environment variable. The mask's tag tells two hidden values apart."""
        shaped = _HEX_VALUE.fullmatch(value) or (_ONE_WORD.fullmatch(value) and _looks_random(value))
        if value and (is_secret_name(name) or shaped) and not _NOT_A_VALUE.fullmatch(value):
            self._learn(value)
            return f"{MASK} #{hmac.digest(_KEY, value.encode(errors='replace'), 'sha256').hex()[:4]}]"
        for match in (*_IN_CONTEXT[0].finditer(value), *_NAMED.finditer(value)):
            if _hide(match) != match[0]:
                self._learn(match["value"].strip("\"'"))
        return self.text(value)

    def arguments(self, words: list[Any]) -> list[Any]:
        return [
            self.setting(before, word)
            if isinstance(word, str) and re.fullmatch(r"--?[\w-]+", str(before)) and not word.startswith("-")
            else self.object(word)
            for before, word in pairwise(["", *words])
        ]

    def object(self, value: Any, key: str = "", free_form: bool = False) -> Any:
        """A copy of any part of a Kubernetes object. In `free_form` parts, people chose the keys."""
        if isinstance(value, str):
            if free_form:
                return self.setting(key, value) if key not in ("key", "name") else self.text(value)
            return value if key in _PLAIN_FIELDS or key.endswith(("Time", "Timestamp", "At")) else self.text(value)
        if isinstance(value, list):
            if key in ("args", "command"):
                return self.arguments(value)
            return [self.object(each, key, free_form) for each in value]
        if not isinstance(value, dict):
            return value
        if key == "binaryData":
            return dict.fromkeys(value, _MASKED)
        if key in ("labels", "matchLabels", "selector", "nodeSelector"):
            return value
        if key in ("data", "stringData", "annotations") and all(isinstance(each, str) for each in value.values()):
            return {name: self.setting(name, each) for name, each in value.items() if name != _LAST_APPLIED}
        if isinstance(value.get("name"), str) and isinstance(value.get("value"), str):
            rest = self.object({name: each for name, each in value.items() if name != "value"}, key, free_form)
            return rest | {"value": self.setting(value["name"], value["value"])}
        above = f"{key}." * (free_form and is_secret_name(key))  # what is under "password" is one too
        return {name: self.object(each, above * (name != "key") + name, free_form) for name, each in value.items()}

    def whole(self, obj: dict[str, Any], *, free_form: bool) -> Any:
        """Twice if the first pass learned a secret, which may have stood bare before its name."""
        known, once = len(self._learned), self.object(obj, free_form=free_form)
        return once if len(self._learned) == known else self.object(obj, free_form=free_form)

    def _learn(self, secret: str) -> None:
        # A plain word such as "postgres" would blank out every mention of the database.
        if 6 <= len(secret) <= 500 and not re.fullmatch(r"[a-z]{1,11}|\d{1,7}", secret):
            if len(self._learned) >= _MOST_LEARNED:
                self._learned.pop()
            self._learned.add(secret)
