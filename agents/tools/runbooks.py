"""Full-text search over a folder of Markdown, a section at a time."""

import asyncio
import os
import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt

from agents.cluster.redaction import redact
from agents.diagnosis.findings import Finding
from agents.tools.turn import Source

_LARGEST = 2**20
_FILLER = frozenset(
    """a about an and any anything are as at be by can did do docs documented does for from has have how i if in is it
    me my of on or our procedure runbook runbooks s say says should steps that the there this to us was we what when
    where which why with you""".split()
)
# What runbooks call our findings.
_KNOWN_AS = {
    "Image|Registry": ("ImagePullBackOff", "ErrImagePull", "image pull"),
    "OutOfMemory": ("OOMKilled", "OOM"),
    "CrashLoop|ExitsCleanly|Executable": ("CrashLoopBackOff", "crash"),
    "Probe|NotReady": ("probe",),
    "Insufficient|Unschedulable|NoNodeMatches|Affinity|Taint": ("FailedScheduling", "unschedulable", "pending"),
    "Config|SecretMissing": ("CreateContainerConfigError",),
}
_MARKDOWN = MarkdownIt().disable("inline")


def terms_of(text: str) -> list[str]:
    return [word for word in dict.fromkeys(re.findall(r"[^\W_]+", text.lower())) if word not in _FILLER][:24]


def sections(text: str) -> Iterator[tuple[str, str, str]]:
    """Each section's heading, the headings above it, and its text."""
    lines, tokens = text.split("\n"), _MARKDOWN.parse(text)
    starts = [(0, 0, 0, "")] + [
        (token.map[0], token.map[1], int(token.tag[1]), " ".join(tokens[index + 1].content.split()))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    above: dict[int, str] = {}
    ends = [*(begin for begin, *_ in starts[1:]), len(lines)]
    for (_, start, level, heading), end in zip(starts, ends, strict=True):
        above = {depth: title for depth, title in above.items() if depth < level} | {level: heading}
        if body := "\n".join(lines[start:end]).strip():
            yield heading, " ".join(above.values()), body


class Runbooks:
    def __init__(self, folder: Path | None, url: str | None = None) -> None:
        self._folder, self._url = folder, url
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE section USING fts5(path, context, body, heading UNINDEXED, tokenize=porter)"
        )
        self._lock = threading.Lock()
        self._stamps: dict[str, tuple[int, int]] = {}
        self._rows: dict[str, list[int | None]] = {}
        self.skipped: dict[str, str] = {}

    def _files(self, folder: Path) -> Iterator[tuple[str, tuple[int, int]]]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [
                name for name in folders if not name.startswith(".")
            ]  # .git, and a mounted ConfigMap's ..data
            for name in names:
                if name.lower().endswith((".md", ".markdown")) and os.path.isfile(path := os.path.join(parent, name)):
                    status = os.stat(path)
                    yield path[len(str(folder)) + 1 :], (status.st_mtime_ns, status.st_size)

    def refresh(self) -> None:
        """Re-reads what has changed. It blocks, so run it in a thread."""
        if not self._folder:
            return
        stamps = dict(self._files(self._folder))
        for path in {path for path, _ in stamps.items() ^ self._stamps.items()}:
            self.skipped.pop(path, None)
            found = list(sections(self._read(self._folder / path, path))) if path in stamps else []
            with self._lock:
                self._index.executemany(
                    "DELETE FROM section WHERE rowid = ?", [(row,) for row in self._rows.pop(path, [])]
                )
                insert = "INSERT INTO section VALUES (?, ?, ?, ?)"
                self._rows[path] = [
                    self._index.execute(insert, (path, above, body, title)).lastrowid for title, above, body in found
                ]
        self._stamps = stamps

    def _read(self, file: Path, name: str) -> str:
        try:
            if file.stat().st_size <= _LARGEST:
                return file.read_text(encoding="utf-8-sig")
            self.skipped[name] = "it is larger than 1 MiB; split it"
        except UnicodeDecodeError:
            self.skipped[name] = "it is not UTF-8; save it as UTF-8"
        except OSError as error:
            self.skipped[name] = str(error.strerror)
        return ""

    def search(self, query: str) -> list[Source]:
        """The best sections that hold at least half of the query's words."""
        terms = [f'"{term}"' for term in terms_of(query)]
        if not terms:
            return []
        with self._lock:
            best = "SELECT rowid FROM section WHERE section MATCH ? ORDER BY bm25(section, 3, 5, 1) LIMIT 30"
            ids = [row for (row,) in self._index.execute(best, (" OR ".join(terms),))]
            holds = "SELECT rowid FROM section WHERE section MATCH ? AND rowid = ?"
            hits = Counter(row for row in ids for term in terms if self._index.execute(holds, (term, row)).fetchone())
            chosen = [row for row, matched in hits.most_common(3) if matched >= len(terms) / 2]
            rows = [
                self._index.execute("SELECT path, heading, body FROM section WHERE rowid = ?", (row,)).fetchone()
                for row in chosen
            ]
        return [self._source(*row) for row in rows]

    async def find(self, query: str) -> list[Source]:
        return await asyncio.to_thread(self.search, query) if self._folder else []

    async def about(self, finding: Finding) -> list[Source]:
        """Sections about this kind of fault, those that also name the workload first."""
        fault = " ".join(re.findall("[A-Z][a-z]+", finding.code))
        phrases = [
            fault,
            finding.code,
            *(word for codes, words in _KNOWN_AS.items() if re.search(codes, finding.code) for word in words),
        ]
        return (
            await asyncio.to_thread(self._about, finding.object.name.replace('"', ""), phrases) if self._folder else []
        )

    def _about(self, name: str, phrases: list[str]) -> list[Source]:
        fault = " OR ".join(f'"{phrase}"' for phrase in phrases)
        queries = (f'"{name}" AND ({fault})', f"{{path context}}: ({fault})", f'{{path context}}: "{name}"')
        best = "SELECT path, heading, body FROM section WHERE section MATCH ? ORDER BY bm25(section, 3, 5, 1) LIMIT 1"
        with self._lock:
            row = next(filter(None, (self._index.execute(best, (query,)).fetchone() for query in queries)), None)
        return [self._source(*row)] if row else []

    def _source(self, path: str, heading: str, body: str) -> Source:
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        url = f"{self._url.rstrip('/')}/{quote(path)}#{quote(anchor)}" if self._url else ""
        text = redact(body[:20_000])
        return Source(
            redact(f"{path} § {heading}" if heading else path), text[:2500] + " … (continues)" * (len(text) > 2500), url
        )
