"""Reads a kubectl line, or the same words without "kubectl", as a typed read or change. Nothing is ever run."""

import argparse
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NoReturn

from agents.cluster.kinds import kind_called
from agents.cluster.objects import repository_of
from agents.errors import Refusal
from agents.options import seconds_in
from agents.tools.proposals import json_or_text


@dataclass(frozen=True)
class Read:
    tool: str
    arguments: dict[str, Any]
    namespace: str = ""
    cluster: str = ""


@dataclass(frozen=True)
class Change:
    action: str
    name: str
    kind: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    namespace: str = ""
    cluster: str = ""

    @property
    def settings(self) -> dict[str, str]:
        """The free text in it, each piece under the name that it would go by."""
        details = self.details
        match self.action:
            case "set_env":
                given = details["values"]
            case "set_config":
                given = {details["key"]: details["value"]}
            case "patch":
                given = {"the patch": details["value"]}
            case "set_image":
                repository = repository_of(details["image"] or "")
                given = {"the registry's password" if "@" in repository else "the image": repository}
            case _:
                given = {}
        return {name: str(value) for name, value in given.items() if value is not None}


class NotUnderstood(Refusal):
    """Without the word "kubectl", this means that the message is a question after all."""


_IDENTITY = (
    r"--(?:as(?:-\w+)?|token|user(?:name)?|password|kubeconfig|server|cluster|client-[\w-]+|certificate-authority"
    r"|insecure[\w-]+|tls-server-name|raw)|-s"
)
_NEVER = (
    "exec",
    "attach",
    "cp",
    "debug",
    "port-forward",
    "proxy",
    "run",
    "apply",
    "create",
    "delete",
    "edit",
    "replace",
    "label",
    "annotate",
    "taint",
    "expose",
    "auth",
    "certificate",
)
_ACTS = ("restart", "pause", "resume", "suspend", "trigger", "evict", "cordon", "uncordon", "drain")
_DIRECTIONS = {"up": 1, "down": -1}
_FACTS = ("version", "cluster-info", "contexts", "api-resources", "api-versions")
VERBS = (
    "get",
    "describe",
    "logs",
    "log",
    "events",
    "top",
    "explain",
    "rollout",
    "rollback",
    "scale",
    "set",
    "unset",
    "autoscale",
    "patch",
    *_ACTS,
    *_FACTS,
)


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise NotUnderstood(f"I cannot read that line: {message}. Say “help” for what I understand.")


@cache
def _flags() -> _Flags:
    flags = _Flags(add_help=False, allow_abbrev=False)
    flags.add_argument("words", nargs="*")
    for names in (
        "--namespace -n",
        "--context",
        "--selector -l",
        "--field-selector",
        "--output -o",
        "--container --containers -c",
        "--since",
        "--for",
        "--types",
        "--limits",
        "--requests",
        "--sort-by",
    ):
        flags.add_argument(*names.split(), default="")
    for name in ("--tail", "--replicas", "--to-revision", "--revision", "--min", "--max"):
        flags.add_argument(name, type=int)
    # The last three are how we behave anyway, or are spelled out on the card.
    for names in (
        "--all-namespaces -A",
        "--previous -p",
        "--show-labels",
        "--no-headers",
        "--ignore-daemonsets",
        "--delete-emptydir-data",
    ):
        flags.add_argument(*names.split(), action="store_true")
    return flags


def _target(words: list[str]) -> tuple[str, str, list[str]]:
    """Kind (perhaps none), name, and the words after them."""
    if not words:
        raise NotUnderstood("Name the object too, as in: restart checkout")
    if "/" in words[0] and "=" not in words[0]:
        kind, _, name = words[0].partition("/")
        return kind, name, words[1:]
    if (
        len(words) > 1
        and kind_called(words[0])
        and re.fullmatch(r"[a-zA-Z0-9.-]*[a-zA-Z0-9]", words[1])
        and words[1] != "to"
    ):
        return words[0], words[1], words[2:]
    return "", words[0], words[1:]


def _pairs(words: list[str]) -> dict[str, Any]:
    if not words or not all(re.fullmatch(r"(?s)[^=]+=.*|[^=]+-", word) for word in words):
        raise NotUnderstood("Give each value as NAME=VALUE, or NAME- to remove it.")
    if len({word.partition("=")[0].removesuffix("-") for word in words}) < len(words):
        raise Refusal("One name is given twice. Give each once.")
    return {
        word.partition("=")[0] if "=" in word else word[:-1]: word.partition("=")[2] if "=" in word else None
        for word in words
    }


def _only(pairs: dict[str, Any]) -> tuple[str, Any]:
    if len(pairs) > 1:
        raise Refusal("Change one at a time, so that each gets a card of its own.")
    return next(iter(pairs.items()))


def _number(words: list[str], *fillers: str) -> int | None:
    rest = [word for word in words if word.lower() not in fillers]
    if len(rest) > 1 or (rest and not re.fullmatch(r"[+-]?\d{1,9}|zero", rest[0], re.A)):
        raise NotUnderstood(f"I expected a number, not “{' '.join(rest)[:40]}”.")
    return int(rest[0].replace("zero", "0")) if rest else None


def _size(words: list[str], replicas_flag: int | None) -> dict[str, int]:
    """A count, or a step `by` which to move from the present one. "up to 5" gives a count and a `direction`."""
    words = [word.lower() for word in words]
    number = _number(words, "to", "by", *_DIRECTIONS, "replicas", "replica", "pods", "pod")
    direction = next((_DIRECTIONS[word] for word in words if word in _DIRECTIONS), 0)
    if number is None:
        return {} if replicas_flag is None else {"replicas": replicas_flag}
    if direction and "to" in words:
        return {"replicas": number, "direction": direction}
    if direction:
        return {"by": direction * abs(number)}
    if "to" not in words and any(word.startswith(("+", "-")) for word in words):
        return {"by": number}
    if "by" in words:
        raise Refusal(f"Say which way, as in: up by {number}")
    return {"replicas": number}


def _change(verb: str, words: list[str], flags: argparse.Namespace) -> tuple[str, str, str, dict[str, Any]]:
    if verb == "scale" and len(words) > 2 and words[0].lower() in _DIRECTIONS:  # scale up checkout to 5
        kind, name, rest = _target(words[1:])
        rest = [words[0], *rest]
    else:
        kind, name, rest = _target(words)
    container = {"container": flags.container} if flags.container not in ("", "*") else {}
    if verb == "scale":
        if size := _size(rest, flags.replicas):
            return "scale", kind, name, size
        if kind or flags.namespace:
            raise Refusal(f"Say how many, as in: scale {name[:63]} to 3")
        raise NotUnderstood("Say how many: scale NAME to 3")
    if verb in ("rollback", "rollout undo"):
        return "rollback", kind, name, {"revision": _number(rest, "to", "revision", "rev") or flags.to_revision or None}
    if verb == "set image":
        rest = [word for word in rest if word != "to"]
        which, image = ("*", rest[0]) if len(rest) == 1 and "=" not in rest[0] else _only(_pairs(rest))
        return "set_image", kind, name, {"image": image, **container, **({"container": which} if which != "*" else {})}
    if verb in ("set env", "unset env"):
        return (
            "set_env",
            kind,
            name,
            {"values": _pairs([f"{word}-" for word in rest] if verb == "unset env" else rest), **container},
        )
    if verb in ("set config", "set configmap"):
        return "set_config", kind, name, dict(zip(("key", "value"), _only(_pairs(rest)), strict=True))
    if verb == "patch":
        if flags.previous:
            raise Refusal("Give the field by its path, as in: patch svc/payments spec.ports[0].targetPort=8080")
        path, value = _only(_pairs(rest))
        return "patch", kind, name, {"path": path, "value": value and json_or_text(value)}
    if rest:
        raise NotUnderstood(f"I did not expect “{rest[0][:40]}”. Change one object at a time.")
    if verb == "set resources":
        amounts = {
            flag: _pairs(getattr(flags, flag).split(",")) for flag in ("requests", "limits") if getattr(flags, flag)
        }
        return "set_resources", kind, name, amounts | container
    if verb == "autoscale":
        return "set_autoscaler", "", name, {"minimum": flags.min, "maximum": flags.max}
    if (action := verb.removeprefix("rollout ")) in _ACTS:
        return action, kind, name, {}
    raise NotUnderstood(f"I do not know “{verb[:40]}”. Say “help” for what I understand.")


def _read(verb: str, words: list[str], flags: argparse.Namespace) -> tuple[str, dict[str, Any]] | None:
    if verb in _FACTS and not words:
        return "cluster_facts", {"what": verb}
    if verb == "events" or (verb == "get" and words[:1] in (["events"], ["event"], ["ev"]) and not flags.output):
        about = [
            *words[verb == "get" :],
            getattr(flags, "for"),
            *re.findall(r"involvedObject\.name=([^,]+)", flags.field_selector),
        ]
        if len(words) > 2:
            raise NotUnderstood("Name at most one object.")
        name = next(filter(None, reversed(about)), "")
        return "events", {
            "name": name.rpartition("/")[2],
            "warnings_only": "warning" in f"{flags.types}{flags.field_selector}".lower(),
        }
    if flags.sort_by:
        raise Refusal("I cannot sort with --sort-by. Leave it out.")
    match verb, [part for word in words for part in word.split("/", 1)]:
        case "get", [kind, *names] if len(names) < 2:
            options = {
                "selector": flags.selector,
                "field_selector": flags.field_selector,
                "output": flags.output or ("labels" if flags.show_labels else "table"),
            }
            return "get", {"kind": kind.lower(), "name": "".join(names), **options}
        case "describe", [*kinds, name] if len(kinds) < 2:
            return "describe", {"kind": "".join(kinds), "name": name}
        case "logs" | "log", target if len(target) < 3 and (target or flags.selector):
            container = target.pop() if len(words) == 2 and not kind_called(words[0]) else flags.container
            tail = min(flags.tail, 20_000) if flags.tail and flags.tail > 0 else 200
            try:
                since = int(seconds_in(flags.since or "0"))
            except ValueError as error:
                raise Refusal(f"--since: {error}.") from None
            return "logs", {
                "target": "/".join(target),
                "container": container,
                "previous": flags.previous,
                "tail": tail,
                "since_seconds": since,
                "selector": flags.selector,
            }
        case "top", [] | ["pods" | "pod" | "po" | "nodes" | "node" | "no"]:
            return "top", {"kind": "nodes" if words[:1] and words[0][0] == "n" else "pods", "selector": flags.selector}
        case "explain", [field] if kind_called(field.partition(".")[0]) or "." in field:
            return "explain", {"field": field}
        case "rollout status" | "rollout history", [*kinds, name] if len(kinds) < 2:
            return "rollout", {
                "show": verb.split()[1],
                "kind": "".join(kinds),
                "name": name,
                "revision": flags.revision or 0,
            }
    if verb.split()[-1] in ("get", "describe", "logs", "log", "top", "explain", "status", "history", *_FACTS):
        raise NotUnderstood(f"I cannot read that “{verb}”. Say “help” for examples.")
    return None


def parse(words: list[str]) -> Read | Change:
    for word in words:
        if re.fullmatch(_IDENTITY, word.partition("=")[0]):
            raise Refusal(
                f"I do not accept {word.partition('=')[0]}: it would change who I am or which server I ask. "
                "Leave it out."
            )
    if never := next(
        (word for word in words[:3] if word in _NEVER and not set(words[: words.index(word)]) & set(VERBS)), None
    ):
        raise Refusal(f"I do not run kubectl {never}. I read, and propose the changes that “help” lists.")
    flags, unknown = _flags().parse_known_intermixed_args(words)
    if unknown:
        raise Refusal(f"I do not support {unknown[0].partition('=')[0][:40]}. Leave it out and try again.")
    words, namespace, cluster = flags.words, "*" if flags.all_namespaces else flags.namespace, flags.context
    while len(words) > 2 and words[-2].lower() in ("in", "on"):
        namespace, cluster = (words[-1], cluster) if words[-2].lower() == "in" else (namespace, words[-1])
        words = words[:-2]
    if words[:2] in (["config", "get-contexts"], ["config", "current-context"]):
        words = ["contexts"]
    length = 2 if words[:1] and words[0].lower() in ("rollout", "set", "unset") else 1
    verb, rest = " ".join(words[:length]).lower().strip(), words[length:]
    if not verb:
        raise NotUnderstood("Add a verb, as in: kubectl get pods")
    if read := _read(verb, rest, flags):
        return Read(*read, namespace.lower(), cluster)
    action, kind, name, details = _change(verb, rest, flags)
    if flags.selector or flags.field_selector or namespace == "*":
        raise Refusal("A change needs one exact name, not a selector or all namespaces.")
    return Change(action, name.lower(), kind, details, namespace.lower(), cluster)
