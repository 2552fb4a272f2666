"""Secrets that have no name, and are known by where they stand: in a URL, a header, a command or a file's columns."""

import re
from collections.abc import Iterator

from agents.cluster.redaction.shapes import Span, could_be_secret, is_placeholder

_ARGUMENT = r"""["']?(?P<value>(?<=")[^"\n]+|(?<=')[^'\n]+|[^\s"'-][^\s"']*)"""
_UP_TO_THE_HOST = r"(?P<value>\S{1,500})@(?=[\w\[])"
_SAME_LINE = r"[^\n]{0,300}?"

# Text that must be there, in lower case, which spares most text the pattern; and the pattern.
_ALWAYS_SECRET = (
    # On the web, what follows a port is a path, which may hold an @.
    ("@", r"(?:(?<=http)|(?<=https))://[^\s/:@]{0,200}(?:@[^\s/:@]{1,100})?:(?!\d{2,5}[/?\"'])" + _UP_TO_THE_HOST),
    (
        "@",
        r"(?<!http)(?<!https)://[^\s/:@]{0,200}(?:@[^\s/:@]{1,100})?:(?!\d{2,5}[\"']|\d{2,5}/\w*\?)" + _UP_TO_THE_HOST,
    ),
    ("password for", r"(?i)\bpassword for (?:user )?\S+: (?P<value>\S+)[ \t]*(?:\r?\n|\Z)"),
    ("@", r"://(?P<value>[\w-]{16,500})@(?=[\w\[])"),
    ("@", r"(?<![\w:])\w{1,64}:(?P<value>[^\s@]{1,200})@(?:tcp|unix)?\("),
    ("@", r"(?:jdbc:oracle:\w+:|\b(?:sqlplus|rman|expdp|impdp|sqlldr)\b[^\n/]{1,80}?)\w+/(?P<value>\S{1,200})@"),
    ("private key", r"(?P<value>-----BEGIN [A-Z ]{0,20}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|\Z))"),
    ("hooks.slack.com", r"hooks\.slack\.com/(?P<value>[\w/]+)"),
    ("cookie", r"""(?i)cookie\\?["']?(?:: ?|=| => )[\[\\"']{0,3}(?P<value>[\w.-]+=[^\n"']+)"""),
    ("identified", rf"(?i)\bIDENTIFIED (?:WITH \S+ )?(?:BY|AS) (?:PASSWORD )?{_ARGUMENT}"),
    ("auth", r"""(?m)(?:"(?:AUTH|auth)"|^AUTH|> AUTH) (?:"?[\w-]+"? )?"?(?P<value>[^\s"]+)"?\r?$"""),
    ("auth", r"\bstats auth [^\s:]+:(?P<value>\S+)"),
    ("auth", r"""(?i)auth\w*[ =]{0,3}\(["'][^"'\n]+["'], ?["'](?P<value>[^"'\n]+)"""),
    ("user", r"(?i)\b(?:set)?user \S+ (?:\S+ ){0,8}?>(?P<value>\S+)"),
    ("login", r"\blogin \S+\s+password (?P<value>\S+)"),
    (":", r"(?m)^(?:[a-zA-Z*][\w.-]*|\d+(?:\.\d+){3}):(?:\d{4,5}|\*):[\w*-]+:[\w*.@-]+:(?P<value>\S+)\r?$"),  # .pgpass
    ("$", r"(?P<value>\$(?:2[abxy]|apr1|[156y]|argon2\w+)\$[\w./$=,+]{12,})"),  # password hashes
    ("mysql", rf"\bmysql\w*\b{_SAME_LINE} -p{_ARGUMENT}"),
    ("mariadb", rf"\bmariadb\b{_SAME_LINE} -p{_ARGUMENT}"),
    (" -p", rf"\b(?:login|sshpass|mongo(?:sh|dump|restore|export|import)?|cqlsh)\b{_SAME_LINE} -p ?{_ARGUMENT}"),
    (" -a", rf"\b(?:redis|valkey)-(?:cli|benchmark)\b{_SAME_LINE} -a {_ARGUMENT}"),
    (" -w", rf"\bldap\w+\b{_SAME_LINE} -w ?{_ARGUMENT}"),
    # Where a command is given a user, -p is the password, unless it is a port.
    ("-u", rf"(?<!\S)-(?:[uU]|-user(?:name)?)[ =]?[A-Za-z]{_SAME_LINE} -[pP] ?(?![\d/]){_ARGUMENT}"),
    ("alias set", rf"\bmc alias set \S+ \S+ \S+ {_ARGUMENT}"),
    ("pass ", r"(?<![\w-])PASS (?P<value>[^\s\\]+)(?:\\r|\r)"),  # FTP and POP3
    ("loginmodule", r'\buser_\w+="(?P<value>[^"\n]+)"'),  # JAAS
    ("-", r"""(?<!\S)(?:-[a-zA-Z]{0,5}u ?|-U ?|--user[ =])["']?[A-Za-z][\w.@\\-]{0,64}[:%](?P<value>[^\s"']+)"""),
    ("htpasswd", rf"\bhtpasswd (?:-\w+ )*-\w*b\w* (?:-\w+ )*(?:\S*/\S+ )?\S+ {_ARGUMENT}"),
    ("rabbitmqctl", rf"\brabbitmqctl (?:add_user|change_password|authenticate_user) \S+ {_ARGUMENT}"),
    ("chpasswd", r"""\w:(?P<value>[^\s"']+)["']? ?\| ?chpasswd"""),
    # The start of a vendor's token, even when the rest is cut off or newer than the vendor rules.
    ("-", r"\b(?P<value>x(?:ox[a-z]|app)-[\w-]{8,}|(?:glpat|sk)-[\w-]{16,})"),
    ("_", r"\b(?P<value>(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|whsec)_\w{12,})"),
    ("eyj", r"\b(?P<value>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
)
# Ports, paths and names stand in these places too.
_SECRET_IF_IT_LOOKS_SO = (
    (" -", rf"(?<!\S)-[pPwWa] ?{_ARGUMENT}"),
    ("basic", r"(?i)\bBasic +(?P<value>[\w.~+/=-]{8,4000})"),
    ("@", r"(?<![\w.:/-])[\w.-]{1,64}[:/](?P<value>[^\s@:/]{6,200})@(?!sha\d)[\w/]"),
)


def _matches(rules: tuple[tuple[str, str], ...], text: str, lowered: str) -> Iterator[re.Match[str]]:
    for needed, pattern in rules:
        if needed in lowered:
            yield from re.finditer(pattern, text)


def positioned_secrets(text: str, lowered: str) -> Iterator[Span]:
    for match in _matches(_ALWAYS_SECRET, text, lowered):
        if not is_placeholder(match["value"]):
            yield match.span("value")
    for match in _matches(_SECRET_IF_IT_LOOKS_SO, text, lowered):
        if could_be_secret(match["value"]):
            yield match.span("value")
