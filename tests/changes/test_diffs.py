import jsonpatch
from hypothesis import given
from hypothesis import strategies as st

from agents.cluster.differences import Named, differences, parse_path, path_text
from agents.cluster.objects import ref_of
from agents.cluster.scope import EVERYTHING
from agents.diagnosis.evidence import Evidence
from bot.changes import diffs
from bot.changes.patches import patch_and_inverse, value_at
from bot.changes.plan import Request
from bot.changes.warnings import Proposed, warnings_for

names = st.sampled_from(["a", "b", "c/d", "e~f"])
values = st.recursive(
    st.integers() | st.text(max_size=5),
    lambda inner: st.dictionaries(names, inner, min_size=1) | st.lists(inner, min_size=1),
    max_leaves=8,
)


def rendered(before, after):
    return diffs.render(before, after, list(differences(before, after)))


@given(values, values)
def test_no_change_is_ever_invisible(old, new):
    assert bool(rendered({"x": old}, {"x": new})) == (old != new)


@given(st.text(), st.text())
def test_text_cannot_forge_or_hide_a_line(old, new):
    lines = rendered({"data": {"k": old}}, {"data": {"k": new}})
    assert all(line.isprintable() for line in lines)
    assert [line for line in lines if not line.startswith(("+ ", "- ", "    ", "! "))] == ["  data.k"] * (old != new)
    assert any(line[0] in "+-!" for line in lines) == (old != new)


def test_a_changed_secret_shows_as_changed_but_not_as_itself():
    def holding(password):
        return {
            "data": {"app.ini": f"user=shop\npassword={password}\n"},
            "env": [{"name": "API_KEY", "value": password}],
        }

    text = "\n".join(rendered(holding("made-up-1"), holding("made-up-2")))
    assert "made-up" not in text and "! a hidden value changes here" in text and "env[API_KEY].value" in text


def test_reordering_is_a_change():
    one, two = {"name": "migrate", "image": "a"}, {"name": "seed", "image": "b"}
    assert '+ ["seed", "migrate"]' in rendered({"initContainers": [one, two]}, {"initContainers": [two, one]})


@given(st.lists(st.tuples(names, st.none() | st.text(max_size=3)), max_size=6))
def test_a_patch_does_its_edits_and_its_inverse_restores(settings):
    live = {
        "containers": [
            {"name": "other"},
            {"name": "app", "env": [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}]},
        ]
    }
    edits = [
        (("containers", Named("app"), "env", Named(name)), None if value is None else {"name": name, "value": value})
        for name, value in settings
    ]
    patch, inverse = patch_and_inverse(live, edits)
    after = jsonpatch.apply_patch(live, patch)
    assert all(value_at(after, path) == value for path, value in dict(edits).items())
    assert jsonpatch.apply_patch(after, inverse) == live


def test_paths_read_back():
    path = ("spec", "containers", Named("app"), "ports", 0, "kubernetes.io/os")
    assert parse_path(path_text(path)) == path


def test_warnings_about_an_operator_and_about_the_bot_itself():
    owner = {"kind": "Cache", "name": "main", "controller": True}
    metadata = {"name": "bot-0", "namespace": "ops", "ownerReferences": [owner]}
    pod, service = ({"kind": kind, "metadata": metadata} for kind in ("Pod", "Service"))
    evidence, own = Evidence(EVERYTHING), ref_of(pod)
    assert "Cache main owns this" in warnings_for(Proposed(evidence, service, service, Request(patch=[{}])), own)[0]
    assert "evicts firstfive itself" in warnings_for(Proposed(evidence, pod, pod, Request(), evicted=(pod,)), own)[0]
