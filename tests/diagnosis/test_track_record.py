"""Whether an old revision worked, on timelines that the lab is too young to stage."""

from datetime import UTC, datetime, timedelta

import pytest

from agents.cluster.revisions import Revision
from agents.cluster.scope import EVERYTHING
from agents.diagnosis.evidence import Evidence, Found
from agents.diagnosis.track_record import Record, Releases

NOW = datetime(2027, 1, 1, tzinfo=UTC)
DAY = 24 * 60


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def event(reason, first, last, count=1):
    times = {"firstTimestamp": ago(first).isoformat(), "lastTimestamp": ago(last).isoformat()}
    return {"reason": reason, "count": count, "involvedObject": {"name": "web-2-x2x7q"}} | times


def releases(made, replaced, events):
    """Revision 2 was made and replaced that many minutes ago, and no pod of it is left."""

    class Recorded(Evidence):
        def found(self, query):
            return Found(each for each in events if (each["reason"] == "Started") == ("Started" in query.fields))

    revisions = [
        Revision(number, f"web-{number}", {"spec": {"image": number}}, ago(minutes), 0, {})
        for number, minutes in ((3, replaced), (2, made), (1, 90 * DAY))
    ]
    workload = {"kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"}}
    return Releases(Recorded(EVERYTHING, NOW), workload, revisions, [])


@pytest.mark.parametrize(
    ("made", "replaced", "events", "record", "goes_back_to"),
    [
        (10 * DAY, 5, [], Record.WORKED, 2),
        (10 * DAY, 5, [event("DNSConfigForming", 10 * DAY, 6, 9000)], Record.WORKED, 2),
        (10 * DAY, 5, [event("Unhealthy", 35, 5, 2)], Record.WORKED, 2),
        (10 * DAY, 5, [event("BackOff", 20, 5, 60)], Record.BROKE_LATER, 2),
        (10 * DAY, 300, [], Record.WORKED, 2),
        (125, 5, [], Record.WORKED, 2),
        (125, 5, [event("Failed", 125, 6, 500)], Record.NEVER_WORKED, 1),
        (420, 300, [], Record.UNKNOWN, 1),
        (15, 5, [event("Started", 15, 15), event("Unhealthy", 15, 5, 60)], Record.NEVER_WORKED, 1),
        (15, 5, [event("Started", 15, 6, 5), event("BackOff", 13, 5, 9)], Record.BROKE_SOON, 1),
        (15, 5, [event("FailedScheduling", 15, 6, 3)], Record.NEVER_WORKED, 1),
    ],
)
def test_record(made, replaced, events, record, goes_back_to):
    history = releases(made, replaced, events)
    assert (history.record_of(history.revisions[1]), history.last_working().number) == (record, goes_back_to)
