"""Staged incidents: how each breaks the cluster, what is asked, and what the verdict must say.

A case has `steps` (workload and service shorthands, `apply` manifests, `kubectl` lines), `shows` (a pattern
in kubectl's output that means the fault has appeared), `facts` and `wrong` (patterns that the verdict must
and must not match), `secrets` (strings that may appear nowhere) and `healthy`. All are model-written.
"""

import json
import re
from pathlib import Path

import yaml

from tests.support.lab import eventually, service, workload

FOLDER = Path(__file__).parents[1] / "diagnosis"
_SHOWN = "pods,deployments,daemonsets,jobs,cronjobs,services,hpa,pdb,pvc,ingresses,networkpolicies,events"


def load():
    cases = []
    for path in sorted(FOLDER.glob("cases/*.yaml")):
        suite = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        for number, case in enumerate(suite["cases"], 1):
            namespace = f"{suite['prefix']}-{number:02}"
            cases.append(
                json.loads(json.dumps(case).replace("$NS", namespace))
                | {"namespace": namespace, "id": f"{path.stem}/{case['id']}"}
            )
    return cases


async def stage(lab, case):
    namespace = case["namespace"]
    for step in case["steps"]:
        ((verb, value),) = step.items()
        if verb == "kubectl":
            await lab.kubectl(namespace, value)
        else:
            await lab.apply(namespace, {"workload": workload, "service": service, "apply": dict}[verb](**value))


async def shown(lab, case):
    async def shows():
        return re.search(case["shows"], await lab.kubectl(case["namespace"], f"get {_SHOWN}"))

    await eventually(shows, 240, every=3)


def mistakes(case, answer):
    verdict = answer["verdict"]
    found = [f"lacks /{fact}/" for fact in case["facts"] if not re.search(fact, verdict, re.I)]
    found += [f"claims /{claim}/" for claim in case.get("wrong", []) if re.search(claim, verdict, re.I)]
    found += [f"leaks {secret}" for secret in case.get("secrets", []) if secret in json.dumps(answer)]
    found += ["is too long"] * (len(verdict) > 400)
    if "healthy" in case and (answer["healthy"] != case["healthy"] or (case["healthy"] and answer["findings"])):
        found.append(f"healthy is not {case['healthy']}")
    return found and [f"{case['id']}: {'; '.join(found)}. It said: {verdict}"]
