"""SKILL.md playbooks: ours, and a team's own. A skill's `metadata.agents` says whose it is."""

from pathlib import Path

from google.adk.skills import Skill, load_skill_from_dir

from agents.diagnosis.findings import shorten
from agents.errors import Refusal

_BUILT_IN = Path(__file__).parent.parent / "skills"


def skills_for(agent: str, own: Path | None) -> list[Skill]:
    """A team's skill replaces ours of the same name."""
    found = {}
    for folder in filter(None, (_BUILT_IN, own)):
        for file in sorted(folder.glob("[!.]*/SKILL.md")):
            try:
                skill = load_skill_from_dir(file.parent)
            except (ValueError, OSError) as error:
                raise Refusal(f"{file} is not a skill: {shorten(str(error), 160)} See docs/agents.md.") from None
            found[skill.name] = skill
    return [each for each in found.values() if agent in str(each.frontmatter.metadata.get("agents", "diagnostics"))]
