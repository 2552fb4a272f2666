"""Text on its way in from Slack, and on its way out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.errors import Refusal
from bot.demo.delivery import as_slack_sends
from bot.demo.limits import Limits, SlackError, side_effects, walk
from bot.demo.workspace import BOT_USER
from bot.incidents.commands import Builtin, parse, redacted, rules_out_changes
from bot.incidents.kubectl import Change, Read
from bot.messages import Bold, Code, Markdown, Message, Small, Text
from bot.slack import blocks
from bot.slack.incoming import as_typed

hostile = st.lists(
    st.sampled_from(
        [
            "<!channel>",
            "<@U0ANA>",
            "@here",
            "https://evil.test/x",
            "[a](https://evil.test)",
            "![a](https://evil.test/i)",
            "```",
            "\n",
            "# ",
            "😀" * 900,
            "x" * 5000,
        ]
    )
    | st.text(),
    max_size=8,
).map("".join)


@given(hostile)
def test_any_text_is_inert_and_within_slacks_limits(text):
    message = Message(text, [Text(Bold(text), text), Code(text), Small(text), Markdown(text)])
    for page in blocks.pages(message):
        Limits().check_message(blocks.fallback(message), page, update=True)
        assert side_effects({"text": blocks.fallback(message), "blocks": page}) == []
        assert not [each for each in walk(page) if each.get("type") in ("link", "mrkdwn", "image")]


@given(hostile)
def test_code_is_never_cut(text):
    pieces = [each["text"] for each in walk(blocks.pages(Message("", [Code(text)]))) if each.get("type") == "text"]
    assert "".join(pieces).replace("\n", "") == text.replace("\n", "")


def test_the_stand_in_refuses_what_slack_refuses():
    def section(text):
        return {"type": "section", "text": {"type": "mrkdwn", "text": text}}

    for given_blocks, error in [
        ([section("x")] * 51, "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([section("x" * 3000)] * 4, "msg_blocks_too_long"),
    ]:
        with pytest.raises(SlackError, match=error):
            Limits().check_message("", given_blocks)
    limits = Limits(clock=lambda: 0)
    with pytest.raises(SlackError, match="ratelimited"):
        for _ in range(6):
            limits.take("chat.postMessage", "C1")
    assert side_effects({"text": "<!here> https://a.test", "blocks": [section("@channel")]}) == [
        "ping !here",
        "ping @channel",
        "fetch https://a.test",
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Scale Checkout to 5.", Change("scale", "checkout", details={"replicas": 5})),
        (
            "\u00a0kubectl scale deploy/web \u2014replicas=2 \u2013n shop",
            Change("scale", "web", "deploy", {"replicas": 2}, "shop"),
        ),
        (
            "please roll back checkout to revision 3 in shop on eu",
            Change("rollback", "checkout", "", {"revision": 3}, "shop", "eu"),
        ),
        ("scale checkout up 1", Change("scale", "checkout", details={"by": 1})),
        ("scale down checkout by 2", Change("scale", "checkout", details={"by": -2})),
        ("scale checkout +3", Change("scale", "checkout", details={"by": 3})),
        ("scale checkout up to 5", Change("scale", "checkout", details={"replicas": 5, "direction": 1})),
        ("*restart cart*", Change("restart", "cart")),
        ("```kubectl rollout undo sts/db```", Change("rollback", "db", "sts", {"revision": None})),
        (
            "set image web registry.example.com/web:1.2",
            Change("set_image", "web", details={"image": "registry.example.com/web:1.2"}),
        ),
        (
            "set env web GREETING=\u201chi & <bye>\u201d OLD-",
            Change("set_env", "web", details={"values": {"GREETING": "hi & <bye>", "OLD": None}}),
        ),
        (
            "patch svc/web spec.ports[0].targetPort=8080",
            Change("patch", "web", "svc", {"path": "spec.ports[0].targetPort", "value": 8080}),
        ),
        ("describe pod web-1 -n shop", Read("describe", {"kind": "pod", "name": "web-1"}, "shop")),
        ("Write that up", Builtin("note")),
        ("Freeze all changes now!", Builtin("freeze")),
        ("freeze shop", Builtin("freeze", "shop")),
        ("", Builtin("help")),
    ],
)
def test_commands_as_people_type_them(typed, meant):
    assert parse(as_typed(as_slack_sends(f"@firstfive {typed}"), BOT_USER)) == meant


@pytest.mark.parametrize(
    "question",
    [
        "don't restart checkout",
        "restart checkout?",
        "restart checkout if it is still down",
        "should we scale web to 5",
        "get me the logs of cart",
        "explain why cart is down",
        "logs are full of errors",
        "scale is the problem",
        "drain is stuck on node-1",
        "top of my mind: why is web slow",
    ],
)
def test_a_question_is_not_a_command(question):
    assert parse(question) is None


@pytest.mark.parametrize(
    "line",
    [
        "kubectl delete ns shop",
        "kubectl ' '",
        "kubectl get pods --server=https://x.test",
        "kubectl -n a exec web",
        "kubectl get pods | sh",
        "kubectl logs web -f",
        "kubectl scale deploy -l a=b --replicas=0",
        "kubectl get 'pods",
    ],
)
def test_lines_that_are_refused(line):
    assert isinstance(parse(line), Refusal)


@given(
    st.lists(
        st.sampled_from(
            "kubectl get scale set env image rollout logs top patch events in on to -n -o --tail 5 -1 a/b a=b - / "
            "' pods".split()
        )
        | st.text(max_size=3),
        max_size=7,
    )
)
def test_no_line_crashes_the_parser(words):
    assert isinstance(parse(" ".join(words)), Read | Change | Builtin | Refusal | None)


def test_ruling_out():
    assert all(
        map(
            rules_out_changes,
            ["Don't restart checkout", "do not, please, roll it back", "why is it down? no need to fix"],
        )
    )
    assert not any(map(rules_out_changes, ["why won't checkout restart", "I don't know why checkout is down"]))


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<https://a.test/long/path/to/it|a.test/long/pa\u2026>", "https://a.test/long/path/to/it"),
        ("<https://a.test/long/path/to/it|https://a.test/long/\u2026/it>", "https://a.test/long/path/to/it"),
        ("<https://a.test/short|a.test/short>", "https://a.test/short"),
        ("<http://a.test|a.test>", "a.test"),
        ("<https://a.test/d/1|the dashboard>", "the dashboard"),
    ],
)
def test_a_link_is_read_as_it_was_typed_or_pasted(sent, typed):
    assert as_typed(f"URL={sent}") == f"URL={typed}"


@pytest.mark.parametrize(
    "line",
    [
        "set image auth shop/auth:3f9c2ab",
        "set image reset password-reset:3f9c2ab",
        "set env api AUTH_URL=https://auth.example.test/v1/token",
        "set config api TOKEN_SERVICE_ADDR=token-service:8443",
        "get pods -l token=rotating",
    ],
)
def test_a_command_is_read_before_it_is_redacted(line):
    assert redacted(line) == line


@pytest.mark.parametrize(
    "line",
    [
        "set env cache DBPASS=new",
        'set config db URL="postgres://a:b"c@db',
        "set image web ci:madeup@reg.test/web",
    ],
)
def test_a_change_that_holds_a_secret_is_never_stored(line):
    with pytest.raises(Refusal, match="looks like a secret"):
        redacted(line)
