"""The value that follows a credential's name, whatever the syntax between the two."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.cluster.redaction.names import CREDENTIAL_WORD, Holds, ends_as_a_password, holds
from agents.cluster.redaction.shapes import Span, could_be_secret, is_address, is_likely_secret, is_placeholder

_NAME_PART = re.compile(r"[\w.-]{0,80}")
# What languages and formats put around a value. None of it is the value itself.
_WRAPPER = r"""
      [\[({]\s{0,80}                                   # a list, a tuple or a struct
    | (?:[|>][+-]?)?[ \t]*\r?\n(?:[ \t]{0,80}-[ ]|[ \t]{1,80})    # a YAML block, or a list on the next line
    | (?:\w{1,12}\(\d+\)|\(?(?:string|len=\d+)\))[ ]   # PHP's string(12), Go's (len=12)
    | (?:\[\]|[&*])?[\w.:]{1,40}[ ]?[({](?=\s?\\*["']|\w+[:=])  # Some("…"), SecretStr('…'), []string{"…"}
    | (?:[bur]|<<)(?=\\*["'])                          # Python's b'…', Erlang's <<"…">>
    | \\*["']?(?:value|val|default)\\*["']?[ \t]?[=:>][ \t]{0,8}
    | (?:is|was|to|as)[ ]
    | <!\[CDATA\[ | /?\w{1,20}>\s{0,80}<\w{1,20}>
"""
_ASSIGNMENT = re.compile(
    rf"""
    (?P<closing>\\*["'`]?[\])]?)
    (?P<sign>[ \t]{{0,80}}(?:=>|->|:=|[:=>,(]|<(?=/))[ \t]{{0,80}}|[ \t]{{1,80}}|(?=\r?\n[ \t]+value)|(?<=")\r?\n\r?\n)
    (?P<wrappers>(?:{_WRAPPER}){{0,5}})
    (?:
        (?P<quote>\"{{3}}|'{{3}}|\\*["'`])(?P<quoted>(?:\\.|[^\n]){{0,2000}}?)(?P=quote)(?!\w)
      | “(?P<smart>[^”\n]{{1,2000}})”
      | \\*["']?(?P<bare>(?:[^\s"'&<]|&(?!\w+=)|<(?!/)){{1,2000}})
    )
    """,
    re.X | re.I,
)
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|ApiKey|Digest|Negotiate|Splunk|SSWS|Bot) +(?=\S)", re.I)
_NEXT_SETTING = re.compile(r"[;,][\w ]{1,40}=|\\n")
# How sentences go on after "password:" or "token". Nobody's password is one of these words.
_PROSE = frozenset(
    """a access an and at authentication authorization bad can cannot changed connection context could denied dial
    does empty eof error expired failed failure file for forbidden found from get has in incorrect invalid is loaded
    mismatch missing must no not of ok open or permission post provided read refreshed rejected required requires
    reset revoked rotated rpc secret secrets should the timeout to too unable unauthorized unexpected unknown updated
    valid value was with wrong x509""".split()
)


@dataclass(frozen=True)
class _Assignment:
    name: str
    before: str  # what its line has in front of the name
    sign: str
    value: str
    after: str  # the rest of the value's line
    name_is_quoted: bool
    value_is_quoted: bool
    wrappers: str

    @property
    def starts_line(self) -> bool:
        return not self.before.strip(" \t-#")

    @property
    def is_prose(self) -> bool:
        """As in "cannot fetch token: connection refused"."""
        if self.value_is_quoted or "=" in self.sign or not self.sign.endswith(" "):
            return False
        if self.name == "PASS" and self.sign == ": ":  # a test's result
            return self.value.startswith("Test")
        is_variable_name = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", self.value)
        is_verb = self.after.startswith(" ") and re.fullmatch(r"[a-z]{2,9}ing", self.value)
        return self.value.lower() in _PROSE or bool(is_variable_name or is_verb)

    @property
    def is_place(self) -> bool:
        """As in auth:8443, shop/auth:3f9c2ab or /etc/secrets/password: is a directory."""
        if self.sign.strip() != ":" or self.name_is_quoted:
            return False
        if self.before.endswith("/"):
            return True
        is_port_or_tag = re.fullmatch(r"\d{2,5}\b.*|v?\d+[.-][\w.-]+|v?\d|v\d+|latest|[0-9a-f]{7,12}", self.value)
        return self.sign == ":" and bool(is_port_or_tag) and not ends_as_a_password(self.name)

    @property
    def is_plainly_assigned(self) -> bool:
        """Whether the syntax alone says that this is the name's value, and not the next word of a sentence."""
        is_password, sign = holds(self.name) is Holds.PASSWORD, self.sign.strip()
        if sign in (",", "("):
            is_next_key = self.after.startswith(":")
            return (
                self.value_is_quoted and not is_next_key and (self.name_is_quoted or bool(self.wrappers) or sign == "(")
            )
        if sign == ":" and not self.value_is_quoted:
            if self.name_is_quoted:
                return not self.sign.startswith(" ")  # the kubelet writes: volume "db-password" : reason
            is_sentence = not self.starts_line and self.sign != ":" and self.name.isalpha() and self.name.islower()
            return is_password or not is_sentence
        if self.sign.startswith("> "):  # a placeholder in a sentence, as in <password> is missing
            return "</" in self.after
        if sign or self.name.startswith("-") or "\n" in self.sign or "value" in self.wrappers.lower():
            return True
        if self.value_is_quoted:
            return is_password or self.name_is_quoted or (self.starts_line and not self.after.strip(" ;"))
        if self.wrappers and not self.name_is_quoted:
            return ends_as_a_password(self.name) and not self.after.strip(" .") and not self.value.endswith("ed")
        return self.is_directive and not self.after.strip(" ;")

    @property
    def is_directive(self) -> bool:
        """As in "requirepass x": a password's name, with only blanks after it, that is no word of a sentence."""
        is_word = self.name.lower() in ("password", "pass") and not self.starts_line
        return not (self.sign.strip() or self.name_is_quoted or is_word) and ends_as_a_password(self.name)

    @property
    def is_secret(self) -> bool:
        if is_placeholder(self.value) or self.is_prose or self.is_place:
            return False
        if holds(self.name) is Holds.PERHAPS or not self.is_plainly_assigned:
            return could_be_secret(self.value)
        if holds(self.name) is Holds.LIKELY:
            return is_likely_secret(self.value)
        return holds(self.name) is Holds.PASSWORD or not is_address(self.value) or "webhook" in self.name.lower()


def _bare_value(text: str, start: int, end: int) -> Span:
    """Without the punctuation and the further settings that follow it."""
    if following := _NEXT_SETTING.search(text, start, end):
        end = following.start()
    return start, start + len(text[start:end].rstrip(",;:.)]}>\\"))


def _rest_of_a_list_or_block(text: str, found: _Assignment, position: int) -> int | None:
    """Where the last of several values ends."""
    if "[" in found.wrappers:
        more = r"""(?:,\s{0,80}\\*["'][^"'\n]{1,2000}(?=["'])["']?)+"""
    elif block := re.search(r"[|>][+-]?[ \t]*\r?\n([ \t]+)\Z|\n([ \t]*- )\Z", found.wrappers):
        more = rf"[^\n]*(?:\n{block[1] or block[2]}[^\n]*)*"
    else:
        return None
    rest = re.compile(more).match(text, position)
    return rest.end() if rest else None


def _value_after(text: str, name_start: int, name_end: int, in_doubt: bool) -> Span | None:
    if not (match := _ASSIGNMENT.match(text, name_end)):
        return None
    is_quoted = match["bare"] is None
    start, end = match.span("bare" if not is_quoted else "quoted" if match["quote"] else "smart")
    if scheme := _SCHEME.match(text, start):
        start = scheme.end()
        end = end if is_quoted else start + len(re.split(r"""[\s"']""", text[start : start + 4000], maxsplit=1)[0])
    if not is_quoted:
        start, end = _bare_value(text, start, end)
    found = _Assignment(
        name=text[name_start:name_end],
        before=text[max(0, name_start - 100) : name_start].rpartition("\n")[2],
        sign=match["sign"],
        value=text[start:end],
        after=text[match.end() : match.end() + 500].partition("\n")[0].rstrip("\r"),
        name_is_quoted=bool(match["closing"]),
        value_is_quoted=is_quoted,
        wrappers=match["wrappers"],
    )
    # In a file, which of a directive's arguments is the password depends on the program.
    if (
        in_doubt
        and found.is_directive
        and found.after.strip(" ;")
        and not (found.is_prose or "-" in (found.name[0], found.value[:1]))
    ):
        return match.end("sign"), match.end() + len(found.after)
    if not found.is_secret:
        return None
    if rest := _rest_of_a_list_or_block(text, found, match.end()):
        return start, rest
    # In a configuration file, a password may have spaces and no quotes.
    is_passphrase = found.starts_line and found.sign in (": ", " = ") and holds(found.name) is Holds.PASSWORD
    if is_passphrase and not is_quoted:
        return start, match.end() + len(found.after)
    return start, end


def assigned_secrets(text: str, lowered: str, in_doubt: bool) -> Iterator[Span]:
    position = 0
    for word in CREDENTIAL_WORD.finditer(lowered):
        if word.start() < position:
            continue
        head = _NAME_PART.match(text[max(0, word.start() - 80) : word.start()][::-1])  # read backwards
        tail = _NAME_PART.match(text, word.end())
        assert head and tail  # both match the empty string
        name_start, name_end = word.start() - head.end(), tail.end()
        position = name_end
        is_a_variable_in_use = text.endswith("$", 0, name_start) and not re.match(
            r"\s*=", text[name_end : name_end + 9]
        )
        if is_a_variable_in_use or holds(text[name_start:name_end]) in (Holds.IDENTIFIER, Holds.UNKNOWN):
            continue
        if span := _value_after(text, name_start, name_end, in_doubt):
            position = span[1]
            yield span
