"""Decides which alerts open, change and resolve, and what is worth a message. Pure: the time is an argument."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from agents.diagnosis.findings import count, listed
from bot.settings import Alerts
from bot.watch import storms
from bot.watch.faults import Alert, Fault, Member

_FLAP_GAP = 900  # a fault that is back this soon, with nothing changed, has flapped
_FLAPS_TOLD = 2  # further ones only edit the message
_NO_LONGER_A_FLAP = 300  # one that then stays this long is an outage after all
_EASED_FOR = 300  # an outage that comes back after this long is a new one
_MOST_CAUSES_TOLD = 50
IsOver = Callable[[str, Member], bool]


@dataclass
class _Channel:
    """One channel's alerts, during one step."""

    cluster: str
    name: str
    alerts: dict[str, Alert]
    present: dict[str, Fault]
    now: float
    rules: Alerts

    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts.values() if not alert.resolved]

    def put(self, alert: Alert) -> None:
        self.alerts[alert.key] = alert

    def new_alert(self, group: str, members: dict[str, Member]) -> Alert:
        key = f"{self.cluster}|{self.name} {self.now}|{group}"
        alert = Alert(key=key, cluster=self.cluster, channel=self.name, members=members, opened=self.now)
        return alert.but(announced=alert.priority, told=list({member.identity for member in members.values()}))


def _refreshed(member: Member, fresh: Member) -> Member:
    """A cause's wording holds counts and ages, so it is kept until there is something new to say."""
    if not fresh.is_same_fault(member) or fresh.priority != member.priority or (fresh.quote and not member.quote):
        return fresh.after(member)
    return member.but(missing_since=0, root=fresh.root, specs=fresh.specs)


def _aged(alert: Alert, channel: _Channel, is_over: IsOver, deleted: Container[str]) -> Alert:
    members, now = {}, channel.now
    for key, member in alert.members.items():
        if fault := channel.present.get(key):
            members[key] = _refreshed(member, Member.of(fault))
        elif not is_over(key, member):
            members[key] = member.but(missing_since=0)  # a blind watcher resolves nothing
        elif now - (member.missing_since or now) < channel.rules.resolve_after:
            members[key] = member.but(missing_since=member.missing_since or now)
    if not members:
        was_deleted = all(key in deleted for key in alert.members)
        ended = alert.but(resolved=now, deleted=was_deleted, acknowledged_by="", snoozed_until=0, urgent=False)
        if alert.flaps > _FLAPS_TOLD or alert.snoozed_until:
            return ended.but(news="")
        return ended.but(news="Closed: it was deleted, and did not recover." if was_deleted else "Resolved.")
    changed = {
        member.identity
        for key, member in members.items()
        if member.identity == alert.members[key].identity and not member.is_same_fault(alert.members[key])
    }
    alert = alert.but(
        members=members, told=alert.told and [identity for identity in alert.told if identity not in changed]
    )
    if 0 < alert.snoozed_until <= now:
        return alert.but(snoozed_until=0).saying("The snooze is over, and this is still failing.")
    is_failing = any(key in channel.present for key in members)
    if alert.flaps > _FLAPS_TOLD and is_failing and now - alert.returned > _NO_LONGER_A_FLAP:
        return alert.but(flaps=0, offered=[]).saying("This has stopped flapping, and stays broken.")
    return alert


def _is_news(member: Member, earlier: Member) -> bool:
    has_become_an_outage = member.priority <= 1 < earlier.priority
    return has_become_an_outage or (member.specs != earlier.specs and not member.is_same_fault(earlier))


def _release_from_digest(before: Alert, after: Alert) -> Alert:
    """A member that has become an outage, or was edited into another fault, is placed again like a newcomer."""
    kept = {key: member for key, member in after.members.items() if not _is_news(member, before.members[key])}
    if kept:
        return after.but(members=kept)
    worst = min(after.members.values(), key=lambda member: member.priority)
    return after.saying(f"All of these have changed. P{worst.priority}: {worst.cause}")


def _come_back(channel: _Channel, last: Alert, members: dict[str, Member]) -> Alert:
    pairs = [(member, last.members[key]) for key, member in members.items() if key in last.members]
    members = {key: member.after(last.members.get(key, member)) for key, member in members.items()}
    if not pairs or not all(member.is_same_fault(earlier) for member, earlier in pairs):
        return channel.new_alert(last.group, members)
    is_untouched = all(member.specs == earlier.specs for member, earlier in pairs)
    flaps = last.flaps + 1 if is_untouched and channel.now - last.resolved < _FLAP_GAP else 0
    history = {"reopened": last.reopened + 1, "flaps": flaps, "returned": channel.now}
    reopened = last.but(members=members, resolved=0, deleted=False, acknowledged_by="", **history)
    if flaps > _FLAPS_TOLD + 1:
        return reopened
    if flaps > _FLAPS_TOLD:
        return reopened.saying("It is back, and flapping. While it does, I only edit the first message.")
    if reopened.priority <= 1:
        return channel.new_alert(last.group, members).but(**history)
    return reopened.but(offered=[], announced=reopened.priority).saying("It is back.")


def _place_known(channel: _Channel, groups: storms.Groups, were_open: dict[str, Alert]) -> storms.Groups:
    """Gives each group to its own alert, open or lately resolved. Returns the groups that have none."""
    latest = {alert.group: alert for alert in sorted(channel.alerts.values(), key=lambda alert: alert.opened)}
    for group, members in groups.items():
        if not (last := latest.get(group)):
            continue
        if not last.resolved:
            channel.put(last.but(members=last.members | members))
        elif last.key in were_open:  # one fault took another's place, with no recovery between
            channel.put(were_open[last.key].but(members=members))
        else:
            channel.put(_come_back(channel, last, members))
    return {group: members for group, members in groups.items() if group not in latest}


def _open_new(channel: _Channel, groups: storms.Groups, digests: bool) -> None:
    storm = [alert for alert in channel.open_alerts() if channel.now - max(alert.opened, alert.grown) < storms.STORM]
    folded = storms.for_the_digest(groups, storm) if digests else {}
    for group in groups.keys() - folded.keys():
        channel.put(channel.new_alert(group, groups[group]))
    if not (newcomers := {key: member for members in folded.values() for key, member in members.items()}):
        return
    if not (digest := next((alert for alert in storm if alert.digest), None)):
        channel.put(channel.new_alert("digest", newcomers).but(digest=True, told=[]))
        return
    digest = digest.but(members=digest.members | newcomers, grown=channel.now)
    if notable := [member for member in newcomers.values() if storms.stands_out(member, storm)]:
        worst = min(notable, key=lambda member: member.priority)
        names = listed(member.object for member in notable)
        digest = digest.saying(f"{count(len(notable), 'more fault')}: {names}. P{worst.priority}: {worst.cause}")
    channel.put(digest)


def _with_new_causes(alert: Alert) -> Alert:
    members = sorted(alert.members.values(), key=lambda member: member.priority)
    if alert.told is None:  # stored in format 1, whose members get their roots when they are next seen
        return alert.but(told=[member.identity for member in members]) if all(each.root for each in members) else alert
    if not (untold := [member for member in members if member.identity not in alert.told]):
        return alert
    told = [*alert.told, *{member.identity for member in untold}][-max(_MOST_CAUSES_TOLD, len(members)) :]
    offered = [code for code in alert.offered if code not in {member.code for member in untold}]
    return alert.but(told=told, offered=offered).saying(f"There is a new cause: {untold[0].cause}")


def _with_new_priority(alert: Alert, now: float) -> Alert:
    if alert.announced is None or (alert.eased and now - alert.eased > _EASED_FOR and alert.priority > alert.announced):
        return alert.but(announced=alert.priority, eased=0)
    if alert.priority > alert.announced:
        return alert.but(eased=alert.eased or now)
    if alert.priority == alert.announced:
        return alert.but(eased=0)
    worst = min(alert.members.values(), key=lambda member: member.priority)
    worse = alert.but(announced=alert.priority, eased=0, acknowledged_by="")
    return worse.saying(f"This is now P{alert.priority}: {worst.cause}")


def _with_news(alert: Alert, now: float) -> Alert:
    """An edit notifies nobody, so getting worse and having a new cause are each worth a reply."""
    if alert.resolved:
        return alert
    return _with_new_priority(alert if alert.digest else _with_new_causes(alert), now)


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
    deleted: Container[str] = (),
) -> list[Alert]:
    """Every alert as it should now be. `known` includes those resolved lately; without `admit`, new faults wait."""
    known, result = list(known), list[Alert]()
    for name in {alert.channel for alert in known} | {fault.channel for fault in faults}:
        alerts = {alert.key: alert for alert in known if alert.channel == name}
        present = {fault.id: fault for fault in faults if fault.channel == name}
        channel = _Channel(cluster, name, alerts, present, now, rules)
        were_open = {alert.key: alert for alert in channel.open_alerts()}
        for alert in were_open.values():
            aged = _aged(alert, channel, is_over, deleted)
            channel.put(_release_from_digest(alert, aged) if alert.digest else aged)
        placed = {key for alert in channel.open_alerts() for key in alert.members}
        groups: storms.Groups = {}
        for fault in present.values():
            if admit and fault.id not in placed:
                groups.setdefault(fault.group, {})[fault.id] = Member.of(fault)
        _open_new(channel, _place_known(channel, groups, were_open), digests)
        result += (_with_news(alert, now) for alert in channel.alerts.values())
    return result
