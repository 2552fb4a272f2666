"""Every form in secrets/, with fresh made-up values in place of its placeholder."""

import base64
import random
import re
import string
from pathlib import Path

import pytest
import yaml

from agents.cluster.differences import differences
from agents.cluster.redaction import Redactor, redact
from bot.changes import diffs

LISTS = [yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in sorted(Path(__file__).parent.glob("secrets/*"))]


def forms(key):
    return [
        form for listing in LISTS for form in (listing[key].items() if type(listing[key]) is dict else listing[key])
    ]


def leaks(show):
    """`show` gets a function that fills in a form. Returns the outputs that hold even a part of a value."""
    chance, leaked = random.Random(11), []

    def some(number, letters=string.ascii_lowercase):
        return "".join(chance.choices(letters, k=number))

    for word in (f"Wint3r{some(6)}", f"Autumn{some(4, string.digits)}", f"{some(4)}7{some(3).title()}9!"):
        values = {
            "WORD": word,
            "PLAIN": some(10),
            "HEX": some(32, "0123456789abcdef"),
            "UUID": some(12, "0123456789abcdef"),
            "LOWER": some(32, string.ascii_lowercase + string.digits),
            "BASE64": base64.b64encode(chance.randbytes(chance.choice([24, 32]))).decode(),
        }
        shown = str(show(lambda form, v=values: re.sub(f"<({'|'.join(v)})>", lambda name: v[name[1]], str(form))))
        if any(value[start : start + 8] in shown for value in values.values() for start in range(len(value) - 7)):
            leaked.append(shown)
    return leaked


def on_a_card(obj):
    return diffs.render({}, obj, list(differences({}, obj)))


def test_logs():
    assert [leak for line in forms("logs") for leak in leaks(lambda fill, line=line: redact(fill(line)))] == []


@pytest.mark.parametrize("show", [lambda obj: Redactor().whole(obj, free_form=False), on_a_card], ids=["read", "card"])
def test_files_variables_and_arguments(show):
    objects = [lambda fill, each=each: {"data": {each[0]: fill(each[1])}} for each in forms("files")]
    objects += [lambda fill, each=each: {"env": [{"name": each[0], "value": fill(each[1])}]} for each in forms("env")]
    objects += [lambda fill, each=each: {"args": list(map(fill, each))} for each in forms("args")]
    assert [leak for make in objects for leak in leaks(lambda fill, make=make: show(make(fill)))] == []


def test_harmless_text_stays_readable_even_after_the_harmless_settings_were_seen():
    redactor = Redactor()
    assert [name for name, value in forms("readable_env") if redactor.setting(name, value) != value] == []
    assert [line for line in forms("readable") if redactor.text(line) != line] == []


@pytest.mark.parametrize(
    ("prefix", "length"), [("dop_v1_", 64), ("shpat_", 32), ("pul-", 40), ("dapi", 32), ("glptt-", 40), ("sntryu_", 64)]
)
def test_a_vendors_token_needs_no_name(prefix, length):
    token = prefix + ("ab" * 40)[:length]  # too regular for any rule about shapes, and labelled as harmless
    assert redact(f"request id {token} was refused") == "request id [redacted] was refused"


def test_a_card_shows_only_the_changed_lines_of_a_file():
    before, after = ({"data": {"app.conf": f"opensesame\nworkers {number}\nletmein\n"}} for number in (2, 4))
    assert diffs.render(before, after, list(differences(before, after))) == [
        '  data["app.conf"]',
        "    line 2:",
        "-   workers 2",
        "+   workers 4",
    ]


def test_the_name_of_a_kubernetes_secret_does_not_hide_its_namesake():
    redactor = Redactor()
    redactor.setting("DB_SECRET", "orders-db")
    assert redactor.text("dial tcp orders-db:5432") == "dial tcp orders-db:5432"
