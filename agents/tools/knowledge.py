"""Searching runbooks and past incidents, and holding an answer's citations to what was retrieved."""

import re

from agents.tools.turn import Source, current, tool

NOTHING_DOCUMENTED = "Nothing is documented about that in the runbooks or in this channel's past incidents."
_CITATION = re.compile(r" ?\[(S\d+(?:, ?S\d+)*)\]")
_FILE = re.compile(r"[(\[]?(?:(?:see|source:?) )?`?([\w./-]+\.(?:md|markdown))\b`?(?: ?[§#] ?[^\n.)\]]*)?[)\]]?", re.I)


@tool
async def search_knowledge(query: str) -> str:
    """Searches the team's runbooks and past incidents by keywords."""
    turn = current()
    found = [*await turn.runbooks(query), *await turn.past_incidents(query)]
    turn.sources += [source for source in found if source not in turn.sources]
    return "\n\n".join(f"[S{turn.sources.index(each) + 1}] {each.title}\n{each.text}" for each in found) or "No match."


def with_citations(text: str, sources: list[Source]) -> tuple[str, list[Source]]:
    """The text with its citations numbered from 1 and the made-up ones dropped, and the sources that it cites."""
    cited: list[Source] = []

    def renumbered(match: re.Match[str]) -> str:
        real = [sources[n - 1] for n in map(int, re.findall(r"\d{1,4}", match[1])) if 0 < n <= len(sources)]
        cited.extend(source for source in dict.fromkeys(real) if source not in cited)
        return "".join(f" [{cited.index(source) + 1}]" for source in real)

    def if_retrieved(match: re.Match[str]) -> str:
        return match[0] if any(match[1] in f"{source.title} {source.text}" for source in sources) else ""

    return _FILE.sub(if_retrieved, _CITATION.sub(renumbered, text)), cited
