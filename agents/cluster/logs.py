"""Boils a container's log down to the few lines that matter. Pure."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import TypedDict

LINE_LIMIT = 600
GONE = b"unable to retrieve container logs for "
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_VARIES = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
_STAMP = re.compile(r"^\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?\]? *")
_FRAME = re.compile(r"\s+(?:at |File \"|from |/\S+\.go:\d|\.\.\. \d+ more|raise |throw |\^)|goroutine \d|Traceback \(")
_QUIET = re.compile(
    r"^\W{0,3}(?:info|debug|trace|notice)\b|level=(?:info|debug|trace)|\[(?:info|debug)\]|^I\d{4} |\b(?:GET|POST|PUT"
    r"|HEAD|DELETE) /\S* (?:HTTP\S+ )?[23]\d\d\b|\b(?:0|no) (?:errors?|failures?|failed)\b|(?:errors?|failures?"
    r"|failed)[=:] ?(?:0\b|(?:null|nil|none)(?! [a-z]+(?![\w=]))\b)",
    re.I,
)
_WARNS = re.compile(r"^\W{0,3}warn|level=warn|\[warn|^W\d{4} |deprecat", re.I)
_SIGN_OFF = re.compile(
    r"(?:exiting|shutting down|aborting|giving up|terminating|exit(?:ed)? (?:with )?(?:status|code)|see above)", re.I
)
_WEIGHTS = [
    (6, re.compile(r"^Caused by: ")),
    (5, re.compile(r"\b(?:fatal|panic(?:ked)?|emerg|crit(?:ical)?|segmentation fault|out of memory)\b|^F\d{4} ", re.I)),
    (5, re.compile(r"^(?:Exception in thread |Uncaught |Unhandled |[\w.$]*[a-z](?:Error|Exception)\b)")),
    (4, re.compile(r"\b(?:error|err|severe|exception)\b|^E\d{4} ", re.I)),
    (
        3,
        re.compile(
            r"\b(?:fail(?:ed|ure|s)?|cannot|can't|could not|couldn't|unable|denied|refused|forbidden|unauthori[sz]ed"
            r"|invalid|not (?:found|set|permitted|defined)|no such|missing|timed? ?out|read-only|no space"
            r"|in use|expired|undefined|illegal|unexpected"
            r"|unsupported|unknown|unrecognized|unreachable|bad|required|killed|too many|ECONN\w+|ENO\w+|EACCES)\b",
            re.I,
        ),
    ),
]


class Digest(TypedDict):
    errors: list[str]  # the most telling first
    repeats: int  # how often the first of them occurs
    tail: list[str]
    lines: int
    cut: bool  # the newest lines were not reached
    gone: bool


def _readable(line: str) -> str:
    """One line as a person would read it: no colours or timestamp, and JSON reduced to its message."""
    if line.startswith("{") and len(line) < 20_000:
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = {}
        level = fields.get("level") or fields.get("severity") or fields.get("levelname") or ""
        if isinstance(level, int):  # pino and bunyan count in tens
            level = {60: "fatal", 50: "error", 40: "warn"}.get(level, "info")
        said = [fields.get(key) for key in ("msg", "message", "event", "error", "err", "exception", "reason")]
        parts = [str(each.get("message", each) if isinstance(each, dict) else each) for each in said if each]
        if parts:
            named = [f"{key}={fields[key]}" for key in ("host", "addr", "url", "path", "file") if key in fields]
            line = " ".join([str(level).upper(), ": ".join(parts), *named]).replace("\n", " ").lstrip()
    return _STAMP.sub("", _ESCAPES.sub("", clipped(line))).rstrip()


def clipped(line: str) -> str:
    """Cut at a space, so that half a secret is never left unrecognisable."""
    return line if len(line) <= LINE_LIMIT else line[:LINE_LIMIT].rpartition(" ")[0] + " … (long line cut)"


def _weight(line: str) -> float:
    if _QUIET.search(line) or _FRAME.match(line):
        return 0
    weight: float = next((weight for weight, pattern in _WEIGHTS if pattern.search(line)), 0)
    if _WARNS.search(line):
        return min(weight, 2)
    # "FATAL exiting" and "timed out waiting" tell less than the error before them.
    return min(weight, 2.5) if (len(line) < 50 and _SIGN_OFF.search(line)) or "timed out waiting" in line else weight


def split(raw: bytes) -> list[str]:
    return [line for line in raw.decode(errors="replace").split("\n") if line.strip()]


def folded(lines: list[str]) -> list[str]:
    """Runs of lines that differ only in their numbers become the last of them, with a count."""
    runs: list[tuple[str, str, int]] = []
    for line in lines:
        shape = _VARIES.sub("#", line)
        count = runs.pop()[2] if runs and runs[-1][0] == shape else 0
        runs.append((shape, line, count + 1))
    return [line if count == 1 else f"{line} ({count} like this)" for _, line, count in runs]


def distil(raw: bytes, cut: bool, redact: Callable[[str], str]) -> Digest:
    if raw.startswith(GONE):
        return Digest(errors=[], repeats=0, tail=[], lines=0, cut=False, gone=True)
    lines = [line for line in map(_readable, split(raw)) if line]
    shapes = [_VARIES.sub("#", line) for line in lines]
    counts, last = Counter(shapes), {shape: index for index, shape in enumerate(shapes)}
    weights = {index: weight for index in last.values() if (weight := _weight(lines[index]))}
    ranked = sorted(weights, key=lambda index: (weights[index], index), reverse=True)[:3]

    def whole(index: int) -> str:
        # A line that ends in a colon is finished by the next.
        return clipped(" ".join(lines[index : index + 1 + lines[index].endswith(":")])).strip()

    return Digest(
        errors=[redact(whole(index)) for index in ranked],
        repeats=counts[shapes[ranked[0]]] if ranked else 0,
        tail=redact("\n".join(folded(lines[-200:]))).split("\n")[-4:] if lines else [],
        lines=raw.count(b"\n"),
        cut=cut,
        gone=False,
    )
