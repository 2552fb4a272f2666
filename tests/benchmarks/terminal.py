"""A cold `firstfive ask` against HolmesGPT, which gets its own environment and the same scripted model."""

import asyncio
import os
import sys
import time
from pathlib import Path

from bot.demo.programs import cache
from tests.benchmarks.rig import CAUSE, QUESTION, medians, peak_memory, report
from tests.support.bots import FIRSTFIVE, NO_MODEL
from tests.support.lab import run
from tests.support.model import Reply

HOLMES = "holmesgpt==0.45.0"
OFFLINE = {"ENABLE_TELEMETRY": "false", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "ROBUSTA_AI": "false"}


async def holmes():
    uv, home = Path(sys.executable).with_name("uv"), cache() / "holmes"
    await run(uv, "venv", "-q", "--allow-existing", "--python", sys.executable, home)
    await run(uv, "pip", "install", "-q", "--compile-bytecode", "--python", home / "bin/python", HOLMES)
    return [home / "bin/holmes", "ask", "--no-interactive", "--model", "openai/gpt-4.1", QUESTION]


async def ask(rig):
    model, peer, reached = rig.model, await holmes(), []
    env = rig.lab.env | model.environment("openai/gpt-4.1") | OFFLINE | {"HOME": str(rig.folder)}
    sent, ordinary = {}, model.script

    async def ours():
        started = time.monotonic()
        process = await asyncio.create_subprocess_exec(*FIRSTFIVE, "ask", QUESTION, stdout=-1, env=os.environ | env)
        assert CAUSE in (await process.stdout.readline()).decode()
        seconds = time.monotonic() - started
        await process.communicate()
        sent["ours"], model.requests = model.requests, []
        return seconds

    async def theirs():
        model.script, started = lambda _: reached.append(time.monotonic()) or Reply("Done."), time.monotonic()
        await run(*peer, env=env)
        sent["theirs"], model.requests, model.script = model.requests, [], ordinary
        return reached[-1] - started

    model.requests.clear()
    report("Cold ask to its verdict", *await medians(ours, theirs, rounds=3), peer="HolmesGPT to its first model call")
    size = {who: sum(len(each.raw.encode()) for each in requests) / 1000 for who, requests in sent.items()}
    # Its first request holds no evidence, so the least that it can need is two of that size.
    report(
        f"Model input, in {len(sent['ours'])} calls", size["ours"], 2 * size["theirs"], "kB", "HolmesGPT at the least"
    )
    model.script = lambda _: Reply("Done.")
    memory = await peak_memory(*FIRSTFIVE, "ask", QUESTION, env=env | NO_MODEL), await peak_memory(*peer, env=env)
    report("Peak memory of ask with no model", *memory, "MiB", "HolmesGPT")
    model.script = ordinary
