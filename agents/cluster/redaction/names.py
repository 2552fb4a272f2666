"""What a name says about the value that goes by it."""

import re
from enum import Enum
from functools import lru_cache


class Holds(Enum):
    PASSWORD = "any text at all, even a plain word"
    CREDENTIAL = "a token or a key, although prose uses these words too"
    LIKELY = "a secret if it is long or looks like one, as in API_KEY_PROD"
    PERHAPS = "a secret only if the value looks like one"
    IDENTIFIER = "no secret, however random it looks"
    UNKNOWN = "the name says nothing"


# Finds candidates quickly in lower-case text. `holds` then judges the whole name.
CREDENTIAL_WORD = re.compile(
    "pass|pw|secret|token|cred|key|auth|cookie|sig|salt|pin|sess|sid|jwt|bearer|otp|psk|pat(?![a-z])|licen|webhook"
    "|pepper|hmac|community|login|netrc|userlist"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r".*(?:passw(?:or)?ds?|passphrase|passcode|pwd?|pswd)|(?!by|com|sur|over|under|tres|encom).*pass|netrc|userlist"
    r"|masterauth|(?:r[ow]|snmp)community"
)
_CREDENTIAL = re.compile(
    r".*(?:secrets?|token|credentials?|creds?)|authorization|cookies?|jwt|psk|pepper|salt|sessionid|webhook"
    r"|(?:api|access|private|secret|signing|licen[sc]e|encryption|account|master|auth|client|app|shared)keys?"
)
_PERHAPS = re.compile(
    r"keys?|tokens|o?auth|authentication|bearer|sig|signature|pin|session|.*sess(?:ion)?id|sid|[th]?otp|pat|hmac"
    r"|licen[sc]e|community|login"
)
# In front of "key" or "pass", these make it something else: a cache key, nginx's proxy_pass.
_ANOTHER_MEANING = frozenset(
    """cache partition routing sort primary foreign public pub idempotency label topology hash shard object s lock
    group range dedup message queue redis config map host unique index annotation taint prefix leader election
    proxy fastcgi uwsgi scgi grpc no first second single multi max""".split()
)
# After a credential's word, these leave it a credential: DB_PASSWORD_HASH, secrets.yaml.
_STILL_THE_VALUE = frozenset(
    "value val string str data b base hash plain text raw hex txt env json yaml yml properties ini old new".split()
)
# At a name's end, these say that the value names or describes something: AUTH_SERVICE_ADDR, GIT_SHA.
_DESCRIBES = frozenset(
    """name names ref file filename path dir location ttl seconds ms minutes hours days timeout expiry expiration
    lifetime age enabled disabled required mode type method methods policy length size count limit rounds cost
    algorithm alg encoder hasher encryption format url uri addr address host hostname port endpoint service server
    domain issuer audience provider backend store source header field param prefix regex pattern stdin command
    authentication attempts complexity user username arn region bucket namespace class id ids uid uuid guid sha
    md digest checksum etag hash commit revision rev version tag image build release trace traceparent span request
    fingerprint thumbprint serial kid model
    alias converter serializer deserializer java py go js rb cs""".split()
)


def _own_meaning(before: str, word: str, last: bool) -> Holds:
    if word in ("key", "keys", "pass") and before in _ANOTHER_MEANING:
        return Holds.PERHAPS
    if word in ("secret", "secrets") and before in ("existing", "pull", "tls"):  # these name a Kubernetes Secret
        return Holds.PERHAPS
    if _PASSWORD.fullmatch(word):
        return Holds.PASSWORD
    if _CREDENTIAL.fullmatch(word) or (word in ("key", "keys") and before):
        return Holds.CREDENTIAL if last else Holds.LIKELY
    if word in ("auth", "pin") and before and last:
        return Holds.CREDENTIAL
    return Holds.PERHAPS if _PERHAPS.fullmatch(word) else Holds.UNKNOWN


def ends_as_a_password(name: str) -> bool:
    """Unlike password-reset, which is more likely the name of a workload."""
    return holds(name) is Holds.PASSWORD and holds(_WORD.findall(name)[-1]) is Holds.PASSWORD


@lru_cache(4096)
def holds(name: str) -> Holds:
    words = [word.lower() for word in _WORD.findall(name)]
    if words[-2:] in (["session", "id"], ["secret", "id"], ["webhook", "url"], ["connection", "string"]):
        return Holds.CREDENTIAL
    while len(words) > 1 and words[-1] in _STILL_THE_VALUE and CREDENTIAL_WORD.search("".join(words[:-1])):
        words.pop()
    if words and (words[-1] in _DESCRIBES or words[0] == "checksum"):
        return Holds.IDENTIFIER
    meanings = {
        _own_meaning(before, word, last=index == len(words) - 1)
        for index, (before, word) in enumerate(zip(["", *words], words, strict=False))
    }
    return next((meaning for meaning in Holds if meaning in meanings), Holds.UNKNOWN)
