"""Decides which new incidents get a thread of their own, and which share a digest. Pure."""

from collections import Counter

from bot.watch.faults import Alert, Member

MOST_AT_ONCE = 3  # more new incidents than this in one channel make a digest
STORM = 120  # for this long after a digest last grew, more of the same joins it
_MOST_IN_A_STORM = 4
_MOST_THREADS = 10  # beyond these, even an outage is a reply to the digest
Groups = dict[str, dict[str, Member]]


def _worst(members: dict[str, Member]) -> Member:
    return min(members.values(), key=lambda member: member.priority)


def stands_out(member: Member, storm: list[Alert]) -> bool:
    """An outage, or a kind of fault that nobody has been told of in this storm."""
    return member.priority <= 1 or all(member.code != told.code for alert in storm for told in alert.members.values())


def for_the_digest(groups: Groups, storm: list[Alert]) -> Groups:
    """`storm` is the channel's alerts that opened or grew lately."""
    has_digest = any(alert.digest for alert in storm)
    if not has_digest and len(groups) <= MOST_AT_ONCE and len(storm) + len(groups) <= _MOST_IN_A_STORM:
        return {}
    worst = {group: _worst(members) for group, members in groups.items()}
    counts = Counter((member.code, member.priority) for member in worst.values())

    def is_rare(member: Member) -> bool:
        """A milder case of the storm's own fault is nothing special."""
        return sum(counts[member.code, priority] for priority in range(member.priority + 1)) <= MOST_AT_ONCE

    notable = [group for group, member in worst.items() if stands_out(member, storm) and is_rare(member)]
    room = min(MOST_AT_ONCE, max(0, _MOST_THREADS - len(storm)))
    apart = sorted(notable, key=lambda group: worst[group].priority)[:room]
    return {group: members for group, members in groups.items() if group not in apart}
