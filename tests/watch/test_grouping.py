"""Timelines of faults, and the alerts that they make."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.cluster.objects import Ref
from agents.diagnosis.findings import Finding
from agents.diagnosis.verdict import Diagnosis
from agents.remedies import Act
from bot.settings import Alerts
from bot.watch.faults import Fault, message
from bot.watch.grouping import advance


def fault(name, namespace="shop", root="", channel="C1"):
    finding = Finding(
        "CrashLoop", Ref("Deployment", namespace, name), "it crashes", root=root, infrastructure=bool(root)
    )
    return Fault("devteam", str(finding.object), channel, finding, 2)


def play(timeline, alerts=(), can_see=True):
    """The alerts at the end, and the replies that were posted on the way."""
    replies = []
    for now, faults in timeline:
        alerts = advance(alerts, "lab", faults, lambda *_: can_see, 1000 + now, Alerts())
        replies += [alert.news for alert in alerts if alert.news]
        alerts = [alert.but(news="") for alert in alerts]
    return alerts, replies


def test_an_alert_resolves_only_after_staying_away():
    (alert,), replies = play([(0, [fault("web")]), (10, []), (100, [fault("web")]), (110, []), (220, [])])
    assert not alert.resolved and not replies
    (alert,), replies = play([(231, [])], [alert])
    assert alert.resolved and replies == ["Resolved."]


def test_a_blind_watcher_resolves_nothing():
    (alert,), _ = play([(0, [fault("web")]), (10, []), (9000, [])], can_see=False)
    assert not alert.resolved


STAYS = "This has stopped flapping, and stays broken."


def test_flapping_keeps_one_thread_and_falls_silent():
    alerts, replies = play(episodes(*[fault("web")] * 20, gap=10))
    assert len(alerts) == 1 and len(replies) == 6 and "flapping" in replies[-1]


def episodes(*outages, gap=200):
    """Each outage lasts a moment, and is resolved before the next."""
    for number, outage in enumerate(outages):
        start = number * (gap + 140)
        yield from ((start, [outage]), (start + 10, []), (start + 140, []))


def outage(code="CrashLoop", specs="", quote=""):
    finding = replace(fault("web").finding, code=code, quote=quote)
    return replace(fault("web"), finding=finding, priority=1, diagnosis=Diagnosis("", specs=specs))


@pytest.mark.parametrize(
    ("outages", "gap", "threads"),
    [
        ([outage(code) for code in ("CrashLoop", "OutOfMemory") * 4], 10, 8),
        ([outage(specs=str(edit)) for edit in range(8)], 10, 8),
        ([outage()] * 8, 1000, 8),
        ([outage()] * 8, 10, 3),
    ],
    ids=["other causes", "broken again by a change", "slow returns", "true flapping"],
)
def test_an_outage_that_returns_gets_a_new_message_unless_it_flaps(outages, gap, threads):
    alerts, _ = play(episodes(*outages, gap=gap))
    assert len(alerts) == threads


def test_a_flap_that_stays_is_announced_after_all():
    alerts, _ = play(episodes(*[outage()] * 5, gap=10))
    alerts, replies = play([(now, [outage()]) for now in (800, 1000, 1500, 1600)], alerts)
    assert replies == [STAYS] and alerts[-1].urgent


def test_a_lesser_fault_returns_to_its_thread_unacknowledged_and_is_owed_its_card():
    (alert,), _ = play([(0, [fault("web")])])
    seen = alert.but(acknowledged_by="@ana", offered=["CrashLoop"])
    (alert,), replies = play([(10, []), (140, []), (150, [fault("web")])], [seen])
    assert (alert.acknowledged_by, alert.offered, replies) == ("", [], ["Resolved.", "It is back."])


def test_a_new_cause_of_an_open_alert_is_said_once():
    steps = [outage(quote="a"), *[outage(quote="b")] * 2, *[outage("OutOfMemory"), outage(quote="b")] * 3]
    (alert,), replies = play((now, [step]) for now, step in enumerate(steps))
    assert replies == ["There is a new cause: it crashes"] * 2 and alert.urgent


def test_a_noisy_last_line_is_news_only_twice_between_edits():
    lines = [outage(quote=letter) for letter in "abcdefgh"] + [outage(quote="i", specs="edited")]
    assert len(play((now, [step]) for now, step in enumerate(lines))[1]) == 3


def test_a_second_outage_after_a_partial_recovery_is_said_again():
    (alert,), _ = play([(0, [outage()])])
    timeline = [(10, [fault("web")]), (400, [fault("web")]), (500, [outage()])]
    (alert,), replies = play(timeline, [alert.but(acknowledged_by="@ana")])
    assert replies == ["This is now P1: it crashes"] and not alert.acknowledged_by


def test_an_open_alert_of_format_1_has_no_new_cause():
    (alert,), _ = play([(0, [fault("web")])])
    members = {key: member.but(root="") for key, member in alert.members.items()}
    assert (
        play([(10, []), (20, [fault("web")]), (30, [fault("web")])], [alert.but(members=members, told=None)])[1] == []
    )


def test_an_outage_or_a_new_kind_of_fault_is_not_lost_in_a_digest():
    storm = [fault(f"web-{n}") for n in range(100)]
    down = replace(fault("db"), priority=1)
    odd = replace(fault("odd"), finding=replace(fault("odd").finding, code="Evicted"))
    worsened = [replace(storm[0], priority=1), *storm[1:]]
    alerts, _ = play(
        [(0, storm), (10, [*storm, down, odd, fault("more")]), (20, [*worsened, down, odd, fault("more")])]
    )
    apart = {member.object for alert in alerts if not alert.digest for member in alert.members.values()}
    assert apart == {"Deployment shop/db", "Deployment shop/odd", "Deployment shop/web-0"}
    many = [replace(fault(f"db-{n}"), priority=1) for n in range(9)]
    (digest,), replies = play([(0, storm), (10, storm + many)])
    assert digest.urgent and len(replies) == 1 and "P1" in replies[0]


def test_a_milder_case_of_the_same_fault_stays_in_the_digest():
    outages = [replace(fault(f"web-{n}"), priority=1) for n in range(33)]
    (digest,), _ = play([(0, [*outages, fault("degraded")])])
    assert digest.digest and len(digest.members) == 34


def test_one_cause_is_one_incident_in_each_channel():
    faults = [fault("web", f"team-{n}", "node-2", channel) for n in range(5) for channel in ("C0OPS", f"C{n}")]
    alerts = {alert.channel: alert for alert in play([(0, faults)])[0]}
    assert len(alerts) == 6 and (alerts["C0OPS"].priority, len(alerts["C0OPS"].members)) == (0, 5)
    assert [member.namespace for member in alerts["C3"].members.values()] == ["team-3"]


@given(st.lists(st.integers(1, 200), min_size=1, max_size=8))
def test_a_storm_makes_at_most_five_messages(waves):
    failing = [[fault(f"web-{n}") for n in range(sum(waves[: step + 1]))] for step in range(len(waves))]
    alerts, _ = play((step * 10, faults) for step, faults in enumerate(failing))
    assert len(alerts) <= 5 and sum(len(alert.members) for alert in alerts) == sum(waves)


def test_a_snooze_ends_with_a_reminder():
    (alert,), _ = play([(0, [fault("web")])])
    _, replies = play([(now, [fault("web")]) for now in (10, 60, 70)], [alert.but(snoozed_until=1050)])
    assert replies == ["The snooze is over, and this is still failing."]


def test_a_later_cause_is_owed_its_fix_once():
    bare, other = fault("web", root="group"), fault("api", root="group")
    fixable = replace(other, finding=replace(other.finding, remedy=Act(action="restart", target=other.finding.object)))
    (alert,), _ = play([(0, [bare]), (10, [bare, fixable])])
    assert alert.fix_owed([bare, fixable]) == fixable and not alert.fix_owed([bare])
    for quiet in ({"offered": ["CrashLoop"]}, {"snoozed_until": 1}, {"resolved": 1}, {"digest": True}, {"members": {}}):
        assert not alert.but(**quiet).fix_owed([fixable]), quiet


def test_one_fault_taking_anothers_place_is_not_a_recovery():
    (alert,), _ = play([(0, [fault("web", root="group")]), (10, [])])
    (alert,), replies = play([(500, [fault("api", root="group")])], [alert.but(snoozed_until=9000)])
    assert (alert.resolved, alert.reopened, alert.snoozed_until, replies) == (0, 0, 9000, [])
    assert list(alert.members) == ["Deployment shop/api"]


def test_a_cause_is_reworded_once_it_can_quote_the_cluster():
    states = []
    for causes in (["no log"], ["no log", "it says “a”"], ["no log", "it says “a”", "no log", "it says “a”"]):
        faults = [
            [replace(fault("web"), finding=replace(fault("web").finding, cause=each, quote=each[7:]))]
            for each in causes
        ]
        (alert,), _ = play(enumerate(faults))
        states.append(alert.state)
    assert states[0] != states[1] == states[2] and "it says “a”" in message(alert).summary


def test_getting_worse_is_said_once():
    worse = replace(fault("web"), priority=1)
    _, replies = play(enumerate([[fault("web")], [worse], [fault("web")], [worse]]))
    assert replies == ["This is now P1: it crashes"]
