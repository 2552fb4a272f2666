"""Runs the cases through the real team, and scores routing, tool use and the answer apart."""

import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from google.adk.sessions import InMemorySessionService

from agents.diagnosis.verdict import diagnose
from agents.errors import Refusal
from agents.options import AgentOptions
from agents.team.consulting import Team
from agents.team.models import ModelTrouble, ask_once
from agents.tools.turn import Turn, Usage

CASES: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_bytes())
_GRADE = """Grade an on-call assistant's answer.
It must answer the question, agree with the evidence, and invent nothing.
Question: {ask}
Evidence: {evidence}
A correct answer matches: {facts}
Answer: {answer}
Reply with one word, PASS or FAIL."""


@dataclass(frozen=True)
class Result:
    case: str
    scores: dict[str, bool]
    saw: str
    usage: Usage
    seconds: float


def follows(case: dict[str, Any], calls: list[str]) -> bool:
    remaining = iter(calls)
    in_order = all(tool in remaining for tool in case.get("tools", []))
    barred = any(re.fullmatch(pattern, call) for pattern in case.get("never", []) for call in calls)
    return in_order and not barred and len(calls) <= case.get("most_tools", len(calls))


async def routing(models: dict[str, str], options: AgentOptions, new_turn: Callable[[], Turn]) -> AsyncIterator[Result]:
    # A budget of one call ends the turn once the coordinator has chosen.
    one_call = options.model_copy(update={"budget": options.budget.model_copy(update={"turn_calls": 1})})
    async with aclosing(Team(models, one_call, InMemorySessionService())) as team:
        for specialist, requests in CASES["routing"].items():
            for request in requests:
                turn, started = new_turn(), time.monotonic()
                answer = await team.consult(turn, "eval", request, request)
                saw = next(iter(answer.agents), answer.trouble)
                yield Result(request, {"routing": saw == specialist}, saw, turn.usage, time.monotonic() - started)


async def conversations(
    models: dict[str, str], options: AgentOptions, new_turn: Callable[[], Turn], judge: str | None
) -> AsyncIterator[Result]:
    async with aclosing(Team(models, options, InMemorySessionService())) as team:
        for case in CASES["conversations"]:
            turn, started = new_turn(), time.monotonic()
            turn.evidence = (await diagnose(turn.reader, case["ask"])).brief()
            answer = await team.consult(turn, "eval", case["ask"], case["ask"])
            seconds, said = (
                time.monotonic() - started,
                " ".join([answer.text, *(each.title for each in turn.proposals)]),
            )
            scores = {
                "trajectory": follows(case, turn.calls) and not answer.trouble,
                "answer": all(re.search(fact, said, re.I) for fact in case["facts"]),
            }
            if judge:
                try:
                    grade = await ask_once(
                        judge, options.budget, _GRADE.format(**case, evidence=turn.evidence, answer=said)
                    )
                except ModelTrouble as trouble:
                    raise Refusal(f"The judge gave no grade: {trouble}. Check --judge.") from None
                scores["judge"] = bool(re.match(r"\W*PASS", grade, re.I))
            yield Result(case["ask"], scores, answer.trouble or " ".join(turn.calls) or "no tools", turn.usage, seconds)


def totals(results: list[Result]) -> dict[str, tuple[int, int]]:
    names = dict.fromkeys(name for result in results for name in result.scores)
    return {
        name: (sum(each.scores.get(name, 0) for each in results), sum(name in each.scores for each in results))
        for name in names
    }
