"""Hides the secrets in Kubernetes objects, and remembers them to hide them where they appear bare, as in a log."""

import hmac
import re
import secrets
from itertools import pairwise
from typing import Any

from agents.cluster.redaction.names import Holds, holds
from agents.cluster.redaction.shapes import could_be_secret, is_address, is_likely_secret, is_placeholder
from agents.cluster.redaction.text import MASK, MASKED, masked, redact, secret_spans

_KEY = secrets.token_bytes(16)
_MOST_LEARNED = 2000
# Identifiers that the API server makes up or validates; scanning them would only cost time.
_PLAIN_FIELDS = frozenset(
    {"uid", "name", "namespace", "kind", "apiVersion", "resourceVersion", "containerID", "imageID", "image", "type"}
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _is_secret_setting(name: str, value: str) -> bool:
    """Whether the whole value is a secret, going by its name."""
    if is_placeholder(value):
        return False
    match holds(name):
        case Holds.PASSWORD:
            return True
        case Holds.CREDENTIAL:
            return not is_address(value) or "webhook" in name.lower()
        case Holds.LIKELY:
            return "\n" not in value and is_likely_secret(value)
        case Holds.PERHAPS:
            return "\n" not in value and could_be_secret(value)
    return False


def _name_under(credential: str, name: str) -> str:
    return name if name == "key" or holds(name) is Holds.IDENTIFIER else credential


def _tagged_mask(value: str) -> str:
    """The tag tells two hidden values apart, and says nothing else about them."""
    return f"{MASK} #{hmac.digest(_KEY, value.encode(errors='replace'), 'sha256').hex()[:4]}]"


class Redactor:
    def __init__(self) -> None:
        self._learned: set[str] = set()

    def text(self, text: str) -> str:
        return redact(self._without_learned(text))

    def setting(self, name: str, value: str) -> str:
        """A named value, such as an environment variable or a file."""
        if _is_secret_setting(name, value):
            # DB_SECRET=orders-db names a Secret, and learning it would blank out the Service of that name.
            if holds(name) is Holds.PASSWORD or not re.fullmatch(r"[a-z]+(?:-[a-z]+){1,2}", value):
                self._learn(value)
            for part in filter(could_be_secret, re.split(r"[\s/:,]", value[:2000])):  # as in user/password
                self._learn(part)
            return _tagged_mask(value)
        # Read with its name in front, which may say that a random-looking value is only an identifier.
        label = f"{name}=" if holds(name) is Holds.IDENTIFIER else ""
        found = secret_spans(label + value, in_doubt=True)
        spans = [(max(0, start - len(label)), end - len(label)) for start, end in found if end > len(label)]
        for start, end in spans:
            self._learn(value[start:end])
        if spans == [(0, len(value))]:
            return _tagged_mask(value)
        return self._without_learned(masked(value, spans))

    def arguments(self, words: list[Any]) -> list[Any]:
        """A command line, in which one word can make the next a secret."""
        line = " ".join(map(str, words))
        secret_words = {line[start:end] for start, end in secret_spans(line)}
        for secret in secret_words:
            self._learn(secret)
        clean = []
        for before, word in pairwise(["", *words]):
            if not isinstance(word, str):
                clean.append(self.object(word))
            elif word in secret_words:
                clean.append(_tagged_mask(word))
            elif word[2:] in secret_words and word.startswith("-"):  # as in mysql -pPASSWORD
                clean.append(word[:2] + _tagged_mask(word[2:]))
            elif re.fullmatch(r"--?[\w.-]+", str(before)) and not word.startswith("-"):
                clean.append(self.setting(before, word))
            else:
                clean.append(self.setting("", word))
        return clean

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
            return dict.fromkeys(value, MASKED)
        if key in ("labels", "matchLabels", "selector", "nodeSelector"):
            return value
        if key in ("data", "stringData", "annotations") and all(isinstance(each, str) for each in value.values()):
            return {name: self.setting(name, each) for name, each in value.items() if name != _LAST_APPLIED}
        if isinstance(value.get("name"), str) and isinstance(value.get("value"), str):
            rest = self.object({name: each for name, each in value.items() if name != "value"}, key, free_form)
            return rest | {"value": self.setting(value["name"], value["value"])}
        if free_form and holds(key) in (Holds.PASSWORD, Holds.CREDENTIAL):
            # What is under "password" is one too, unless it only names a Secret or one of its keys.
            return {name: self.object(each, _name_under(key, name), free_form) for name, each in value.items()}
        return {name: self.object(each, name, free_form) for name, each in value.items()}

    def whole(self, obj: dict[str, Any], *, free_form: bool) -> Any:
        """Twice if the first pass learned a secret, which may have stood bare before its name."""
        known, once = len(self._learned), self.object(obj, free_form=free_form)
        return once if len(self._learned) == known else self.object(obj, free_form=free_form)

    def _without_learned(self, text: str) -> str:
        learned = tuple(self._learned)  # a copy, since another thread may be learning
        for secret in sorted((secret for secret in learned if secret in text), key=len, reverse=True):
            text = text.replace(secret, MASKED)
        return text

    def _learn(self, secret: str) -> None:
        # A plain word such as "postgres" would blank out every mention of the database.
        if 6 <= len(secret) <= 500 and not re.fullmatch(r"[a-z]{1,11}|\d{1,7}", secret):
            if len(self._learned) >= _MOST_LEARNED:
                self._learned.pop()
            self._learned.add(secret)
