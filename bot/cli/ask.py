"""`ask` and `scan`: one answer in the terminal. Neither can change anything."""

import json
import logging
import warnings
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.scope import EVERYTHING
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import listed
from agents.diagnosis.scan import weak_spots
from agents.diagnosis.verdict import Diagnosis, diagnose
from agents.errors import Refusal
from agents.options import AgentOptions
from agents.remedies import Remedy, described
from agents.team.choice import NO_MODEL, chosen_models
from agents.tools.runbooks import Runbooks
from agents.tools.turn import Turn
from bot import settings
from bot.cli.terminal import show
from bot.incidents import commands, typed, views
from bot.incidents.kubectl import Change, Read
from bot.messages import Bold, Code, Part, Text
from bot.slack.incoming import plain_typography

_LONGEST = 12_000


def quiet_libraries() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)


def _fix(remedy: Remedy) -> list[Part]:
    return [Text(Bold(f"Fix: {remedy.title}")), Code(remedy.command)]


async def _follow(command: commands.Command, turn: Turn) -> tuple[dict[str, Any], list[Part]]:
    if isinstance(command, Refusal):
        raise command
    if isinstance(command, Read):
        output = await typed.read(command, turn)
        return {"verdict": f"Output of {command.tool}.", "answer": output}, [Code(output)]
    if isinstance(command, Change):
        found = await typed.candidates(command, turn.reader)
        found = [ref for ref in found if ref.namespace == turn.namespace] or found
        if len(found) > 1:
            raise Refusal(f"Several fit: {listed(found)}. Add the kind, or “in NAMESPACE”.")
        remedy = await typed.remedy_for(command, found[0], turn.reader)
        verdict = "From the terminal I change nothing. Run the command yourself, or ask in Slack for a diff to approve."
        return {"verdict": verdict, "remedy": described(remedy)}, [Text(verdict), *_fix(remedy)]
    if command.name == "search":
        sources = await turn.runbooks(command.argument)
        verdict = (
            f"Found {sources[0].title}."
            if sources
            else "Nothing is documented about that. Pass --config to search your runbooks."
        )
        answer = "\n\n".join(f"{each.title}\n{each.text}" for each in sources)
        return {"verdict": verdict, "answer": answer or None}, [Text(verdict), Code(answer)]
    if command.name in ("scan", "audit"):
        raise Refusal(f"That is a command of its own: firstfive {command.name} {command.argument}")
    raise Refusal(f'“{command.name}” works only in Slack. Here, ask a question, as in: firstfive ask "what is broken?"')


async def _consult(
    models: dict[str, str], options: AgentOptions, turn: Turn, question: str
) -> tuple[dict[str, Any], list[Part]]:
    from google.adk.sessions import InMemorySessionService

    from agents.team.consulting import Team

    async with aclosing(Team(models, options, InMemorySessionService())) as team:
        answer = await team.consult(turn, "terminal", "terminal", question)
    proposals = [] if commands.rules_out_changes(question) else turn.proposals
    result = {"answer": answer.text or answer.trouble} | ({"remedy": described(proposals[0])} if proposals else {})
    return result, [
        *views.answer_parts(answer.text, answer.cited, [answer.trouble, *turn.troubles]),
        *(part for each in proposals for part in _fix(each)),
    ]


async def run(question: str, as_json: bool, context: str | None, config: Path | None) -> None:
    if len(question) > _LONGEST:
        raise Refusal(f"That question is over {_LONGEST} characters. Send the part that matters.")
    quiet_libraries()
    options = settings.load(config) if config else AgentOptions()
    question, models = commands.redacted(plain_typography(question)), chosen_models(options)
    command, runbooks = commands.parse(question), Runbooks(options.runbooks, options.runbooks_url)
    runbooks.refresh()
    named = command.cluster if isinstance(command, Read | Change) else None
    async with aclosing(Connection(context=named or context)) as connection:
        turn = Turn(
            Reader(connection, EVERYTHING), connection.namespace, clusters=connection.contexts, runbooks=runbooks.find
        )
        if command:
            extra, parts = await _follow(command, turn)
            result = Diagnosis("").as_json() | {"answer": None} | extra
        else:
            diagnosis = await diagnose(turn.reader, question, home=connection.namespace)
            if commands.rules_out_changes(question):
                diagnosis = diagnosis.without_remedy()
            result, parts = diagnosis.as_json() | {"answer": None if models else NO_MODEL}, []
            if not as_json:
                fix = _fix(diagnosis.remedy) if diagnosis.remedy else []
                show(
                    *views.verdict_parts(diagnosis),
                    *fix,
                    views.footer(diagnosis, connection.context, "" if models else NO_MODEL),
                )
            if models and not diagnosis.choices:
                turn.evidence = diagnosis.brief()
                extra, parts = await _consult(models, options, turn, question)
                result |= extra
    print(json.dumps(result | {"usage": asdict(turn.usage)})) if as_json else show(*parts)


async def scan(namespace: str, as_json: bool, context: str | None) -> None:
    quiet_libraries()
    async with aclosing(Connection(context=context)) as connection:
        evidence = Evidence(EVERYTHING)
        found = await gather(
            Reader(connection, EVERYTHING), evidence, lambda evidence: weak_spots(evidence, namespace.lower())
        )
    report = Diagnosis("", findings=found, unchecked=evidence.unchecked).as_json()
    if as_json:
        print(json.dumps({key: report[key] for key in ("findings", "unchecked")}))
    else:
        show(*views.scan_parts(found, evidence.unchecked, len(found)))
