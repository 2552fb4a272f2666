"""Secrets that show by their look alone, and values that plainly are none."""

import re
from collections.abc import Iterator
from itertools import pairwise

from agents.cluster.redaction.names import CREDENTIAL_WORD, Holds, holds

Span = tuple[int, int]
_CONTEXT = 200  # how far a credential's word casts doubt on what follows, in characters

_PLACEHOLDER = re.compile(
    r"(?i:true|false|null|nil|<nil>|none|yes|no|on|off|enabled|disabled|undefined|unset|empty|basic|oidc|oauth2?|ldap"
    r"|include|same-origin|required|optional|[<\[(]*(?:redacted|filtered|hidden|masked|set|unset|none|empty)[>\])]*)"
    r"|\$\{[\w.]+\}?|\$\(\w+\)?|\$[A-Z][A-Z_]*\d?|\$\d|\{\{[^{}]*(?:\}\})?|%[sv]|\*+|x{3,}|\[redacted.*|\W*"
)
_PATH = re.compile(r"(?:file:/*)?(?:/[a-z.][a-z0-9_.-]*)+/?")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://\S+|[a-z0-9.-]+:\d{2,5}|\w+\.[a-z]+:\d+")
# Words that hold a digit in their own right.
_TECHNICAL = re.compile(
    r"(?i:log4j2?|slf4j|neo4j|k[038]s|i18n|l10n|oauth2|saml2|ec2|http[123]|ipv[46]|utf(?:8mb4|8|16)|argon2(?:id)?"
    r"|pbkdf2|sha\d+(?:sum)?|md5|base(?:32|64)|x509|x25519|ed25519|pkcs\d+|aes\d+|[hre]s(?:256|384|512)|boto3|route53"
    r"|psycopg[23]|sqlite3|urllib3|auth0|int(?:32|64)|float(?:32|64)|amd64|arm64|win(?:32|64)|tlsv1|krb5|r2dbc|e2e"
    r"|v\d{1,2}(?:alpha|beta)\d)|S3(?![a-z])|[vV]\d{1,2}(?![a-z\d])"
)
_NUMBER_OR_CODE = re.compile(
    r"[\d.:,TZ+-]+(?:[a-zA-Z]{1,3}[\d.]*){0,3}|0x[0-9a-f]{1,16}|[A-Z]+[-_/]?[\d.]+|[A-Z0-9]+(?:_[A-Z0-9]+)+"
)
_KUBERNETES_NAME = re.compile(r"[a-z][a-z0-9]*(?:[-./_][a-z0-9]{1,16})+|[a-z]+(?::(?:[a-z]+|\d+)){2,}")
_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_ODD_WORD = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d|[a-z]{28})[A-Za-z0-9]{8,}[!#$%*]*")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEX = re.compile(r"[0-9a-fA-F]+")
_LABEL = re.compile(r"""([A-Za-z][\w-]*)[\\"'\]]*[ :=(\[]{1,4}[\\"']*(?:00-)?\Z""")
_IMAGE = re.compile(r"/[\w.-]+:\Z")
_REST_OF_A_HOST = re.compile(r"[\w-]*\.[a-z]")


def is_placeholder(value: str) -> bool:
    """Whether it stands where a secret would, and is none: a switch, a variable, a mask or a file's path."""
    return bool(_PLACEHOLDER.fullmatch(value) or _PATH.fullmatch(value))


def is_address(value: str) -> bool:
    """A URL, or a host with its port. A bare host name cannot be told from a password with a dot."""
    return bool(_ADDRESS.fullmatch(value))


def is_likely_secret(value: str) -> bool:
    """For a value under a name such as API_KEY_PROD, or TOKEN_BUCKET_RATE."""
    is_long_word = len(value) >= 14 and not re.search(r"[\s,]|^[\d.:TZ+-]+$|\.[a-z]+$", value)
    return could_be_secret(value) or (is_long_word and not is_placeholder(value) and not is_address(value))


def could_be_secret(value: str) -> bool:
    """For a value right after a doubtful name: it mixes letters with digits, and is nothing that we recognise."""
    if len(value) < 6 or " " in value or is_placeholder(value) or is_address(value):
        return False
    if _UUID.fullmatch(value):
        return True
    if _NUMBER_OR_CODE.fullmatch(value) or _KUBERNETES_NAME.fullmatch(value) or re.search(r"=[^=]|[<(]", value):
        return False
    rest = _TECHNICAL.sub("", value)
    return bool(re.search(r"\d", rest) and re.search(r"[A-Za-z]", rest))


def _class_changes(word: str) -> int:
    """How often it moves between digits, capitals and small letters, apart from starting a capitalised word."""
    classes = ["digit" if c.isdigit() else "upper" if c.isupper() else "lower" for c in word if c.isalnum()]
    return sum(one != other and (one, other) != ("upper", "lower") for one, other in pairwise(classes))


def _is_mixed_case(word: str) -> bool:
    return word != word.lower() and word != word.upper()


def _is_random_run(run: str) -> bool:
    run = re.sub("[0-9a-f]{32,}", "", run)  # hexadecimal is judged as a word
    if not _is_mixed_case(run):
        return False
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run)
    if len(pieces) >= max(9, len(run) * 0.36):  # the words of a CamelCase name are longer
        return True
    return any(map(str.isdigit, run)) and _class_changes(run) >= max(4, len(run) * 0.28)


def _is_secret_word(word: str, in_doubt: bool) -> bool:
    if _HEX.fullmatch(word):
        is_commit_or_digest = len(word) in (40, 64) and not in_doubt
        return len(word) >= 32 and not word.isdigit() and not is_commit_or_digest
    rest = _TECHNICAL.sub("", word)
    if not _is_mixed_case(word):
        if len(word) >= 20:
            return len(word) >= 28 or _class_changes(rest) >= 3
        return in_doubt and len(word) >= 12 and _class_changes(rest) >= 4
    if not any(map(str.isdigit, rest)) or _NUMBER_OR_CODE.fullmatch(word):
        return False
    # People put digits inside a password. A name has them at its end, or between its words.
    return in_doubt or bool(re.search(r"[A-Za-z]\d+[a-z]{2}", rest))


def _is_identifier(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 40) : start]
    if (label := _LABEL.search(before)) and holds(label[1]) is Holds.IDENTIFIER:
        return True
    return bool(_IMAGE.search(before) or _REST_OF_A_HOST.match(text, end))


def _stands_in_a_doubtful_place(text: str, start: int) -> bool:
    """Soon after a credential's word, as in user:word, or as a later argument of a call in a stack trace."""
    if re.search(r"""(?:[a-z]:|["'], ["'])\Z""", text[max(0, start - 4) : start]):
        return True
    names = re.findall(r"[A-Za-z_]+", text[max(0, start - _CONTEXT) : start])
    return any(holds(name) is not Holds.UNKNOWN for name in names if CREDENTIAL_WORD.search(name.lower()))


def secret_shapes(text: str, in_doubt: bool) -> Iterator[Span]:
    """`in_doubt` is for settings and files, where a word that could be a password is taken for one."""
    for run in _RUN.finditer(text):
        if _is_random_run(run[0]) and not _is_identifier(text, *run.span()):
            yield run.span()
    for word in _ODD_WORD.finditer(text):
        if not _is_secret_word(word[0], in_doubt=True) or _is_identifier(text, *word.span()):
            continue
        if in_doubt or _is_secret_word(word[0], in_doubt=False) or _stands_in_a_doubtful_place(text, word.start()):
            yield word.span()
