"""Vendors' tokens, by the rules of gitleaks. They are written for RE2, which also screens them all in one pass."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import re2

from agents.cluster.redaction.shapes import Span

RULES = Path(__file__).with_name("vendor_rules.json")
_SHORTEST = 20
_DELIMITERS = b"`'\" \t\r\n;=:(),<>\\"


@cache
def _rules() -> tuple[Any, list[str]]:
    patterns = list(json.loads(RULES.read_bytes())["rules"].values())
    screen = re2.Set.SearchSet()
    for pattern in patterns:
        screen.Add(pattern)
    screen.Compile()
    return screen, patterns


def vendor_tokens(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST:
        return
    screen, patterns = _rules()
    data = text.encode("ascii", errors="replace")  # one byte for each character, so that positions carry over
    for index in screen.Match(data) or ():
        for match in re2.finditer(patterns[index].encode(), data):
            # Many rules also match the character on either side of the token.
            start = match.end() - len(match[0].lstrip(_DELIMITERS))
            yield start, match.start() + len(match[0].rstrip(_DELIMITERS))
