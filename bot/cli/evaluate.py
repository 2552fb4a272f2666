"""`firstfive eval`: the evaluations, against the demo's broken shop."""

import asyncio
import json
import sys
import tempfile
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.options import AgentOptions
from agents.team.choice import checked_model, chosen_models
from agents.tools.runbooks import Runbooks
from agents.tools.turn import Turn
from bot import settings
from bot.cli.ask import quiet_libraries
from bot.demo.shop import broken_shop
from bot.demo.stage import Stage, stage
from bot.evaluation import scoring


def _line(result: scoring.Result) -> str:
    marks = " ".join(f"{name} {'✓' if passed else '✗'}" for name, passed in result.scores.items())
    cost = (
        f"{result.usage.calls} calls {result.usage.input_tokens + result.usage.output_tokens:>6} tokens "
        f"{result.seconds:5.1f} s"
    )
    return f"{marks}  {cost}  {result.case}  [{result.saw}]"


async def _score(
    where: Stage, models: dict[str, str], options: AgentOptions, judge: str | None, as_json: bool
) -> list[scoring.Result]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ledger.md").write_text(scoring.CASES["runbook"])
        (runbooks := Runbooks(Path(folder))).refresh()
    results = []
    async with (
        aclosing(Connection(context=where.context)) as connection,
        broken_shop(connection, where.namespace, where.image),
    ):

        def new_turn() -> Turn:
            return Turn(Reader(connection, Scope((where.namespace,))), where.namespace, runbooks=runbooks.find)

        for suite in (
            scoring.routing(models, options, new_turn),
            scoring.conversations(models, options, new_turn, judge),
        ):
            async for result in suite:
                results.append(result)
                if not as_json:
                    print(_line(result), flush=True)
    return results


def run(config: Path | None, context: str | None, image: str | None, judge: str | None, as_json: bool) -> None:
    quiet_libraries()
    options = settings.load(config) if config else AgentOptions()
    if not (models := chosen_models(options)):
        raise Refusal("There is no model to score. Set GOOGLE_API_KEY, or FIRSTFIVE_MODEL.")
    judge = judge and checked_model(judge)
    with stage(context, image, lambda text: print(f"· {text}", file=sys.stderr)) as where:
        results = asyncio.run(_score(where, models, options, judge, as_json))
    totals = scoring.totals(results)
    if as_json:
        print(json.dumps({"models": models, "totals": totals, "cases": list(map(asdict, results))}))
    else:
        print("", *(f"{name}: {passed} of {of}" for name, (passed, of) in totals.items()), sep="\n")
