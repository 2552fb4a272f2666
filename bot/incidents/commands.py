"""Tells a message that is entirely a command from a question. Pure."""

import re
import shlex
from dataclasses import dataclass

from agents.cluster.kinds import kind_called
from agents.cluster.redaction import redact
from agents.diagnosis.words import ORDINARY
from agents.errors import Refusal
from bot.changes.edits import require_showable
from bot.incidents import kubectl
from bot.incidents.kubectl import Change, NotUnderstood, Read


@dataclass(frozen=True)
class Builtin:
    name: str
    argument: str = ""


Command = Read | Change | Builtin | Refusal
_PLACE = r"(?: (?:in |-n )?(?P<argument>[a-z0-9*-]+(?: on \S+)?))?"
_ALL = r"(?: (?:all|everything|changes|deploys|it|now))*"
_BUILTINS = {
    "help": r"help|\??|hi|hello|what can you do\??",
    "stop": r"stop|cancel",
    "thanks": r"(?:ok(?:ay)?,? )?(?:thanks?(?: you)?|thx|ty|cheers)",
    "status": r"status",
    "undo": r"undo(?: that| it)?",
    "freeze": rf"freeze{_ALL}{_PLACE}",
    "unfreeze": rf"(?:unfreeze|thaw){_ALL}{_PLACE}",
    "scan": rf"(?:audit )?scan{_PLACE}",
    "audit": r"(?:/k8s-)?audit(?: (?P<argument>.*))?|who (?:approved|rejected) .*",
    "search": r"(?:runbooks?|search)(?: for| on)?:? (?P<argument>.+)",
    "note": r"(?:incident )?note|summary|summari[sz]e(?: this| that| it)?|post-?mortem|write(?: this| that| it)? ?-?up",
}
IT = "it"  # stands for what the thread is about
_SHORTHANDS = (
    (r"^roll back\b", "rollback"),
    (r"^roll (\S+) back\b", r"rollback \1"),
    (r"^(?:show )?(?:me )?(?:the |its )?(logs|describe|rollback|restart)(?: that| this)?[.!?]?$", rf"\1 {IT}"),
)
_WANTS_A_CHANGE = re.compile(
    r"\W*(restart|scale|rollback|roll back|set|patch|bump|raise|increase|lower|give it)\b", re.I
)
_RULED_OUT = re.compile(
    r"\b(?:don['’]?t|do not|never|no need to|without|not to|shouldn['’]?t|must not)\W+(?:\w+\W+){0,2}?"
    r"(?:restart|roll|scal|chang|touch|fix|drain|evict|cordon|patch|set\b|undo|revert|paus|resum|suspend|trigger|propos)",
    re.I,
)


def rules_out_changes(text: str) -> bool:
    """“Don't restart checkout” must never produce a plan."""
    return bool(_RULED_OUT.search(text))


def change_wanted(text: str) -> str:
    """The verb of a message that starts like a change, for one that turned out to be no command."""
    return match[1].lower().replace(" ", "") if (match := _WANTS_A_CHANGE.match(text)) else ""


def parse(text: str) -> Command | None:
    """None for a question. A `Refusal` for a command that we will not or cannot follow."""
    line = re.sub(r"^(?:please|pls)[ ,]+|,? (?:please|pls)[.!]?$", "", text.strip().strip("`").strip(), flags=re.I)
    line = re.sub(r"^([*_]{1,3})(.*)\1$", r"\2", line).removeprefix("$ ")
    for name, pattern in _BUILTINS.items():
        if match := re.fullmatch(pattern, line.rstrip(".!"), re.I):
            return Builtin(name, match.groupdict().get("argument") or "")
    for pattern, meant in _SHORTHANDS:
        line = re.sub(pattern, meant, line, flags=re.I)
    first, _, rest = line.partition(" ")
    if first.lower() in ("freeze", "unfreeze") and not line.endswith("?"):
        return Refusal(f"I did nothing. Say only “{first.lower()}”, or “{first.lower()} NAMESPACE”.")
    pasted = first.lower() in ("kubectl", "k")
    if not (pasted or first.lower() in kubectl.VERBS) or (not pasted and line.endswith("?")):
        return None
    try:
        if "\n" in line.replace("\\\n", " "):
            raise NotUnderstood("Send one command at a time.")
        words = shlex.split((rest if pasted else line).replace("\\\n", " ").replace("`", ""))
        if shell := next((word for word in words if word in ("|", "&&", "||", ";", ">") or word.endswith(";")), None):
            raise Refusal(f"I am not a shell, so I cannot follow “{shell[-2:]}”. Send one command at a time.")
        if not pasted and "=" not in words[-1] and len(words[-1]) > 1:
            words[-1] = words[-1].rstrip(".!")
        command = kubectl.parse(words)
    except (NotUnderstood, ValueError) as error:
        return (
            Refusal(str(error) if isinstance(error, Refusal) else "A quote is not closed. Check the line.")
            if pasted
            else None
        )
    except Refusal as refusal:
        return refusal
    if not pasted and isinstance(command, Read) and command.tool == "get":
        kind = command.arguments["kind"]
        return None if kind in ORDINARY and not kind_called(kind) and kind != "all" else command
    return command


def redacted(text: str) -> str:
    """A message as it may be stored. A change is read first: it is kept as typed, or refused if it holds a secret."""
    command = parse(text)
    if isinstance(command, Read) and command.arguments.get("selector"):
        return text  # labels are never secret, whatever they are called
    if not isinstance(command, Change):
        return redact(text)
    for name, value in command.settings.items():
        require_showable(name, value)
    return text
