"""Says which change reached an object after one of ours, as far as the ledger and Kubernetes record it."""

import json
import re

from agents.cluster.objects import Obj, annotations_of
from bot.changes.ledger import Ledger
from bot.changes.plan import ANNOTATION, Plan

OUR_MANAGER = "firstfive"


def _last_manager(live: Obj, field: str) -> str:
    writes = [write for write in live["metadata"].get("managedFields", []) if write.get("subresource") != "status"]
    key = re.findall(r"[\w./-]+", field.replace(".", " "))[-1]
    owners = [write for write in writes if f'"f:{key}"' in json.dumps(write.get("fieldsV1", {}))]
    # Times are in whole seconds. In a tie the other write is the later one, or we would not be asking.
    last: Obj = max(
        owners or writes, key=lambda write: (write.get("time", ""), write["manager"] != OUR_MANAGER), default={}
    )
    return str(last.get("manager", OUR_MANAGER))


async def later_change(ledger: Ledger, plan: Plan, live: Obj, field: str) -> str:
    """The title of one of our plans, or else the program that wrote, such as kubectl-set."""
    if (manager := _last_manager(live, field)) != OUR_MANAGER:
        return manager[:60]
    stamp = re.match(r"plan (\w+) ", annotations_of(live).get(ANNOTATION, ""), re.A)
    later = await ledger.get(stamp[1]) if stamp and stamp[1] != plan.id else None
    if later and (later.origin.cluster, later.target) == (plan.origin.cluster, plan.target):
        return f"“{later.title}”"
    return "a later change"
