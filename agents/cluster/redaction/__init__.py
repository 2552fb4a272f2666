"""The one redaction boundary. Everything read from a cluster or typed by a person passes through it.

Four things mark a secret: the name that it follows (`names`, `assignments`), its place in a URL or a command
(`positions`), its shape (`shapes`, `vendors`), and having been seen as a secret before (`redactor`).
"""

from agents.cluster.redaction.redactor import Redactor
from agents.cluster.redaction.text import MASK, redact

__all__ = ["MASK", "Redactor", "redact"]
