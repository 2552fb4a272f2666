"""Decides which alerts open, change and resolve. Pure: the time is an argument."""

from collections.abc import Callable, Iterable

from bot.settings import Alerts
from bot.watch.faults import Alert, Fault, Member

_MOST_AT_ONCE = 3  # more new incidents than this in one channel make a digest
_STORM = 120  # for this long after a digest last grew, newcomers join it
_MOST_IN_A_STORM = 4
IsOver = Callable[[str, Member], bool]


def _aged(alert: Alert, present: dict[str, Fault], is_over: IsOver, now: float, resolve_after: float) -> Alert:
    members = {}
    for key, member in alert.members.items():
        if fault := present.get(key):
            fresh = Member.of(fault)
            same = (fresh.code, fresh.priority) == (member.code, member.priority) and fresh.quotes <= member.quotes
            members[key] = member.but(missing_since=0) if same else fresh
        elif not is_over(key, member):
            members[key] = member.but(missing_since=0)  # a blind watcher resolves nothing
        elif now - (member.missing_since or now) < resolve_after:
            members[key] = member.but(missing_since=member.missing_since or now)
    if not members:
        return alert.but(
            resolved=now, news="" if alert.reopened or alert.snoozed_until else "Resolved.", snoozed_until=0
        )
    if 0 < alert.snoozed_until <= now:
        alert = alert.but(snoozed_until=0, news="The snooze is over, and this is still failing.")
    return alert.but(members=members)


def _escalated(alert: Alert) -> Alert:
    """An edit notifies nobody, so getting worse is worth a reply, once for each priority."""
    if alert.announced is None:
        return alert.but(announced=alert.priority)
    if alert.priority >= alert.announced:
        return alert
    worst = min(alert.members.values(), key=lambda each: each.priority)
    return alert.but(announced=alert.priority, news=f"This is now P{alert.priority}: {worst.cause}")


def advance(
    known: Iterable[Alert],
    cluster: str,
    faults: list[Fault],
    is_over: IsOver,
    now: float,
    rules: Alerts,
    *,
    admit: bool = True,
    digests: bool = True,
) -> list[Alert]:
    """Every alert as it should now be. `known` includes those resolved lately; without `admit`, new faults wait."""
    alerts = {alert.key: alert for alert in known}
    for channel in {alert.channel for alert in alerts.values()} | {fault.channel for fault in faults}:
        present = {fault.id: fault for fault in faults if fault.channel == channel}
        here = {key: alert for key, alert in alerts.items() if alert.channel == channel}
        for key in here:
            if not alerts[key].resolved:
                alerts[key] = _aged(alerts[key], present, is_over, now, rules.resolve_after)
        placed = {member for key in here if not alerts[key].resolved for member in alerts[key].members}
        groups: dict[str, dict[str, Member]] = {}
        for fault in (each for each in present.values() if admit and each.id not in placed):
            groups.setdefault(f"{cluster}|{channel}|{fault.group}", {})[fault.id] = Member.of(fault)
        for key in [key for key in groups if key in alerts]:
            old, members = alerts[key], groups.pop(key)
            if old.resolved and not here[key].resolved:  # one fault took another's place, with no recovery between
                alerts[key] = here[key].but(members=members)
            elif old.resolved:  # flapping keeps its thread, and speaks up only the first time
                news = "" if old.reopened else "It is back. From now on I only edit the first message."
                alerts[key] = old.but(members=members, resolved=0, reopened=old.reopened + 1, news=news)
            else:
                alerts[key] = old.but(members=old.members | members)
        storm = [
            alerts[key]
            for key in here
            if now - max(alerts[key].opened, alerts[key].grown) < _STORM and not alerts[key].resolved
        ]
        digest = next((alert for alert in storm if alert.digest), None)
        if (
            groups
            and digests
            and (digest or len(groups) > _MOST_AT_ONCE or len(storm) + len(groups) > _MOST_IN_A_STORM)
        ):
            digest = digest or Alert(
                key=f"{cluster}|{channel}|digest {now}",
                cluster=cluster,
                channel=channel,
                members={},
                opened=now,
                digest=True,
            )
            newcomers = {key: member for members in groups.values() for key, member in members.items()}
            alerts[digest.key] = digest.but(members=digest.members | newcomers, grown=now)
        else:
            alerts |= {
                key: Alert(key=key, cluster=cluster, channel=channel, members=members, opened=now)
                for key, members in groups.items()
            }
    return list(map(_escalated, alerts.values()))
