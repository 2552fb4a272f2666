import pytest

from agents.errors import Refusal
from agents.tools.runbooks import Runbooks
from bot.incidents import notes

RUNBOOK = (
    "# Ledger\n\nIntro.\n\n## Failing over\n\n```\n# not a heading\n```\nPromote the standby, token=made-up-7Qx2\n"
)


def indexed(folder, url=None):
    (runbooks := Runbooks(folder, url)).refresh()
    return runbooks


@pytest.mark.parametrize("saved", [RUNBOOK, "\ufeff" + RUNBOOK.replace("\n", "\r\n")])
def test_a_section_is_found_by_its_words_and_those_above_it(saved, tmp_path):
    (tmp_path / "my db.MD").write_bytes(saved.encode())
    found = indexed(tmp_path, "https://wiki.test/books/").search('how do I FAIL OVER the “ledger” AND "*')[0]
    assert (found.title, found.url) == ("my db.MD § Failing over", "https://wiki.test/books/my%20db.MD#failing-over")
    assert found.text.endswith("Promote the standby, token=[redacted]")


def test_edits_and_removals_are_picked_up_and_bad_files_named(tmp_path):
    (file := tmp_path / "a.md").write_text("# Coffee\n\nGrind it.")
    (tmp_path / "b.md").write_text("# Tea", encoding="utf-16")
    runbooks = indexed(tmp_path)
    assert "UTF-8" in runbooks.skipped["b.md"] and not runbooks.search("coffee for the office party budget")
    file.write_text("# Coffee\n\nBuy it instead.")
    runbooks.refresh()
    assert [each.text for each in runbooks.search("coffee")] == ["Buy it instead."]
    file.unlink()
    runbooks.refresh()
    assert not runbooks.search("coffee")


def test_a_house_template_and_a_note_with_no_evidence(tmp_path):
    (file := tmp_path / "note.md").write_text("What: $summary\nWhy: $cause\nCost: $$5")
    written = notes.write(notes.template(file), [], [], [], "", "Summary: The moon fell.")
    assert written == "What: not established\nWhy: not established\nCost: $5"
    file.write_text("$sumary")
    with pytest.raises(Refusal, match=r"uses \$sumary"):
        notes.template(file)
