"""Timelines of faults, and the alerts that they make."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from agents.cluster.objects import Ref
from agents.diagnosis.findings import Finding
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


@given(st.lists(st.booleans(), max_size=40))
def test_flapping_keeps_one_thread_and_says_at_most_two_things(states):
    alerts, replies = play((step * 70, [fault("web")] * failing) for step, failing in enumerate(states))
    assert len(alerts) == any(states) and len(replies) <= 2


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
    for causes in (["no log"], ["no log", "it says “a”"], ["no log", "it says “a”", "it says “b”", "no log"]):
        faults = [[replace(fault("web"), finding=replace(fault("web").finding, cause=each))] for each in causes]
        (alert,), _ = play(enumerate(faults))
        states.append(alert.state)
    assert states[0] != states[1] == states[2] and "it says “a”" in message(alert).summary


def test_getting_worse_is_said_once():
    worse = replace(fault("web"), priority=1)
    _, replies = play(enumerate([[fault("web")], [worse], [fault("web")], [worse]]))
    assert replies == ["This is now P1: it crashes"]
