"""Every staged incident's root cause is named with no model: on the real cluster, and quickly from recordings."""

import asyncio
import json
import lzma
from contextlib import AsyncExitStack, aclosing
from datetime import datetime
from functools import cache

import pytest

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.scope import EVERYTHING
from agents.diagnosis.verdict import Inquiry
from agents.errors import Refusal
from tests.support import incidents
from tests.support.bots import FIRSTFIVE
from tests.support.lab import eventually, run

CASES = incidents.load()
RECORDING = incidents.FOLDER / "recorded/evidence.json.xz"


async def inquire(reader, case, now=None):
    inquiry = Inquiry(reader)
    inquiry.evidence.now = now or inquiry.evidence.now
    return (await inquiry.judge(await inquiry.find(case["ask"]))).as_json(), inquiry.evidence


@cache
def recordings():
    return json.loads(lzma.decompress(RECORDING.read_bytes()))


class Replay:
    scope = EVERYTHING

    def __init__(self, answers, withheld=None):
        self._answers, self._withheld = answers, withheld

    async def answer(self, query):
        if repr(query) not in self._answers or repr(query) == self._withheld:
            raise Refusal("not recorded")
        return self._answers[repr(query)]


async def replay(case, withheld=None):
    recorded = recordings()[case["id"]]
    return await inquire(Replay(recorded["answers"], withheld), case, datetime.fromisoformat(recorded["now"]))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
async def test_recorded(case):
    answer, _ = await replay(case)
    assert incidents.mistakes(case, answer) == []


@pytest.mark.parametrize("case", [case for case in CASES if case.get("healthy")], ids=lambda case: case["id"])
async def test_what_could_not_be_read_is_never_healthy(case):
    _, evidence = await replay(case)
    about_the_target = [
        query for query in evidence.answers if type(query).__name__ in ("Select", "Logs") and query.namespace
    ]
    for query in about_the_target:
        answer, _ = await replay(case, withheld=repr(query))
        assert answer["healthy"] is not True and answer["unchecked"], query


async def test_a_withheld_read_never_becomes_a_claim_that_something_is_missing():
    for case in CASES:
        whole, evidence = await replay(case)
        for query in [query for query, answer in evidence.answers.items() if answer and type(query).__name__ != "Rows"]:
            answer, _ = await replay(case, withheld=repr(query))
            invented = {each["code"] for each in answer["findings"]} - {each["code"] for each in whole["findings"]}
            assert not [code for code in invented if "Missing" in code or "Nothing" in code], (case["id"], query)


async def test_live(start_lab, request):
    async with AsyncExitStack() as stack:
        lab = await start_lab(stack)
        await lab.namespaces(*(case["namespace"] for case in CASES))
        kinds = [
            step["apply"]["spec"]
            for case in CASES
            for step in case["steps"]
            if step.get("apply", {}).get("kind") == "CustomResourceDefinition"
        ]
        custom = [{"apiGroups": [each["group"]], "resources": [each["names"]["plural"]]} for each in kinds]
        account = await lab.install({"replicas": 0, "rbac": {"customResources": custom}})
        connection = await stack.enter_async_context(aclosing(Connection(str(account))))
        room, recorded = asyncio.Semaphore(10), {}

        async def stage(case):
            async with room:
                await incidents.stage(lab, case)

        async def named(case):
            answer, evidence = await inquire(Reader(connection, EVERYTHING), case)
            assert incidents.mistakes(case, answer) == []
            assert not [secret for secret in case.get("secrets", []) if secret in str(evidence.answers)]
            recorded[case["id"]] = {
                "now": evidence.now.isoformat(),
                "answers": {repr(query): each for query, each in evidence.answers.items()},
            }
            return True

        await asyncio.gather(*map(stage, CASES))
        # Some faults take a while to appear, so each is asked about until it is named.
        results = await asyncio.gather(
            *(eventually(lambda case=case: named(case), 180, every=3) for case in CASES), return_exceptions=True
        )
        assert [str(each) for each in results if each is not True] == []
        answer = json.loads(await run(*FIRSTFIVE, "ask", "--json", CASES[0]["ask"], env={"KUBECONFIG": str(account)}))
        assert incidents.mistakes(CASES[0], answer) == []
        assert answer.keys() >= {"verdict", "healthy", "findings", "unchecked", "remedy", "answer", "usage"}
        assert answer["findings"][0].keys() >= {"code", "severity", "object", "cause", "evidence"}
        assert not any(map(lab.audited_writes, (case["namespace"] for case in CASES[:5])))
    if request.config.getoption("--record"):
        RECORDING.write_bytes(lzma.compress(json.dumps(recorded, sort_keys=True).encode()))
