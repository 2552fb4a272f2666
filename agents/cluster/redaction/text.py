"""Hides the secrets in a piece of text. Each rule gives spans, so that no rule sees another's mask."""

import hashlib
import re
import string
import threading

from cachetools import LRUCache, cached

from agents.cluster.redaction.assignments import assigned_secrets
from agents.cluster.redaction.positions import positioned_secrets
from agents.cluster.redaction.shapes import Span, secret_shapes
from agents.cluster.redaction.vendors import vendor_tokens

MASK = "[redacted"
MASKED = f"{MASK}]"
_SHORTEST = 6
_LARGE = 20_000
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]*m")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # str.lower can change a text's length


def secret_spans(text: str, *, in_doubt: bool = False) -> list[Span]:
    """In order, and not overlapping."""
    if len(text) < _SHORTEST:
        return []
    return _remembered_spans(text, in_doubt) if len(text) > _LARGE else _spans(text, in_doubt)


def _digest(text: str, in_doubt: bool) -> tuple[bytes, bool]:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest(), in_doubt


@cached(LRUCache(16), key=_digest, lock=threading.Lock())
def _remembered_spans(text: str, in_doubt: bool) -> list[Span]:
    """A large file is read by every question and twice by every card. Only its digest is kept."""
    return _spans(text, in_doubt)


def _spans(text: str, in_doubt: bool) -> list[Span]:
    text = _COLOUR.sub(lambda colour: " " * len(colour[0]), text)
    text = text.replace("&quot;", 5 * "\\" + '"')  # an escaped quote of the same length
    lowered = text.translate(_ASCII_LOWER)
    found = [
        *assigned_secrets(text, lowered, in_doubt),
        *positioned_secrets(text, lowered),
        *secret_shapes(text, in_doubt),
        *vendor_tokens(text),
    ]
    merged: list[Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def masked(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], MASKED]
        position = end
    return "".join([*pieces, text[position:]])


def redact(text: str) -> str:
    """Hides what is recognisable as a secret from the text alone."""
    return masked(text, secret_spans(text))
