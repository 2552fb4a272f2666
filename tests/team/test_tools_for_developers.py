"""`firstfive eval` and ADK's own servers."""

import asyncio
import json
import os
import sys
from contextlib import aclosing, suppress
from pathlib import Path

import aiohttp
import pytest

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.options import AgentOptions
from agents.team.choice import chosen_models
from agents.tools.turn import Turn
from bot.demo.cluster import free_port
from bot.evaluation import scoring
from tests.support.bots import FIRSTFIVE
from tests.support.lab import IMAGE, ROOT, eventually, run, workload
from tests.support.model import Reply, call, script, to

ROUTES = {request: agent for agent, requests in scoring.CASES["routing"].items() for request in requests}
CASES = {case["ask"]: case for case in scoring.CASES["conversations"]}


def with_the_answer_sheet(asked, *, wrong=""):
    """Does what each case expects, apart from the one thing that it is told to get `wrong`."""
    if not asked.agent:
        return Reply("FAIL" if "Answer: Who knows" in asked.raw else "PASS")
    if asked.message in ROUTES:
        return to("summariser" if wrong == "routing" else ROUTES[asked.message])
    case = CASES[asked.message]
    tools = case.get("tools", []) * (wrong != "trajectory")
    facts = " ".join(fact.split("|")[0] for fact in case["facts"])
    agent = "operator" if any("propose" in tool for tool in tools) else "diagnostics"
    return script(agent, *map(call, tools), "Who knows." if wrong == "answer" else facts)(asked)


async def test_the_command_scores_a_model(lab, model):
    model.script = with_the_answer_sheet
    arguments = ["eval", "--context", "lab", "--image", f"{IMAGE}:v1", "--judge", "gemini-judge", "--json"]
    report = json.loads(await run(*FIRSTFIVE, *arguments, env=lab.env | model.environment()))
    assert len(ROUTES) >= 60 and report["totals"].keys() == {"routing", "trajectory", "answer", "judge"}
    assert [name for name, (passed, of) in report["totals"].items() if passed < of] == []
    assert all(each["usage"]["calls"] and each["usage"]["input_tokens"] and each["seconds"] for each in report["cases"])


async def test_each_score_falls_for_a_model_that_misbehaves(account, model, namespace, monkeypatch):
    for name, value in model.environment().items():
        monkeypatch.setenv(name, value)
    options = AgentOptions()
    async with aclosing(Connection(str(account))) as connection:
        given = chosen_models(options), options, lambda: Turn(Reader(connection, Scope((namespace,))))
        for wrong, falls in {
            "routing": ["routing"],
            "trajectory": ["trajectory"],
            "answer": ["answer", "judge"],
        }.items():
            model.script = lambda asked, wrong=wrong: with_the_answer_sheet(asked, wrong=wrong)
            suite = scoring.routing(*given) if wrong == "routing" else scoring.conversations(*given, "gemini-judge")
            totals = scoring.totals([result async for result in suite])
            assert [name for name, (passed, of) in totals.items() if passed < of] == falls


@pytest.mark.parametrize("command", ["web", "api_server"])
async def test_adk_is_read_only_and_keeps_to_its_scope(command, lab, model, namespace):
    await lab.apply(namespace, workload("web", spec={"replicas": 0}))
    scale = call("propose_scale", kind="deploy", name="web", namespace=namespace, replicas=2)
    reads = [call("get", kind="deploy", namespace=place) for place in (namespace, "kube-system")]
    model.script = script("operator", *reads, scale, "Done.")
    port, env = free_port(), os.environ | lab.env | model.environment() | {"FIRSTFIVE_NAMESPACES": namespace}
    arguments = [command, "agents", "--port", str(port), "--no-reload", "--session_service_uri", "memory://"]
    process = await asyncio.create_subprocess_exec(Path(sys.executable).with_name("adk"), *arguments, env=env, cwd=ROOT)
    try:
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as session:

            async def listed():
                with suppress(aiohttp.ClientConnectionError):
                    return await (await session.get("/list-apps")).json()

            assert await eventually(listed, 90, every=0.3) == ["agents"]
            await session.post("/apps/agents/users/u/sessions/s", json={"namespaces": ["*"]})
            message = {"role": "user", "parts": [{"text": "more web, password=made-up-7Qx2"}]}
            body = {"app_name": "agents", "user_id": "u", "session_id": "s", "new_message": message}
            events = await (await session.post("/run", json=body)).json()
    finally:
        process.kill()
        await process.wait()
    inside, outside, _ = model.requests[-1].results
    assert "web" in inside and "outside this channel" in outside and "7Qx2" not in model.requests[-1].raw
    assert events[-1]["content"]["parts"][0]["text"] == "Done."
    assert (await lab.get(namespace, "deployment/web"))["spec"]["replicas"] == 0
