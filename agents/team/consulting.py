"""Runs one message through the team. Whatever the model does, this returns: an answer, or one line on why not."""

import asyncio
import logging
from contextlib import aclosing
from dataclasses import dataclass, field

from google.adk.agents.run_config import RunConfig
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService
from google.genai import types

from agents.options import AgentOptions
from agents.team.guards import text_of
from agents.team.models import ModelTrouble
from agents.team.roster import build_team
from agents.team.session import APP, RECENT
from agents.tools.knowledge import NOTHING_DOCUMENTED, with_citations
from agents.tools.turn import Source, Turn, during

_LONGEST_ANSWER = 6000
log = logging.getLogger(__name__)


@dataclass
class Answer:
    text: str = ""
    cited: list[Source] = field(default_factory=list)
    trouble: str = ""
    agents: list[str] = field(default_factory=list)  # the specialists that took part, in order


class Team:
    def __init__(self, models: dict[str, str], options: AgentOptions, sessions: BaseSessionService) -> None:
        self._turn_time = options.budget.turn_time
        self._runner = Runner(
            app_name=APP, agent=build_team(models, options), session_service=sessions, auto_create_session=True
        )

    async def consult(self, turn: Turn, user: str, session: str, message: str) -> Answer:
        answer, said = Answer(), dict[str, str]()
        try:
            with during(turn):
                run = self._runner.run_async(
                    user_id=user,
                    session_id=session,
                    new_message=types.UserContent(message),
                    run_config=RunConfig(get_session_config=RECENT),
                )
                async with asyncio.timeout(self._turn_time), aclosing(run) as events:
                    async for event in events:
                        answer.agents += filter(None, [event.actions.transfer_to_agent])
                        handing_on = [call.name for call in event.get_function_calls()] == ["transfer_to_agent"]
                        if (text := text_of(event.content)) and (
                            event.is_final_response() or (handing_on and event.author != "coordinator")
                        ):
                            said[event.author] = text
        except ModelTrouble as trouble:
            answer.trouble = f"No answer from the model: {trouble}."
        except TimeoutError:
            answer.trouble = f"No answer from the model: it ran past {self._turn_time:g} s (budget.turnTime)."
        except ValueError as error:  # ADK's answer to a transfer to nobody, and to other nonsense
            log.warning("the model's reply could not be followed: %s", type(error).__name__)
            answer.trouble = "No answer from the model: its reply was malformed."
        # The coordinator has seen no evidence, so whatever it says by itself is a guess.
        if said.pop("coordinator", None) and not said and not answer.trouble:
            answer.trouble = "No answer from the model: it did not hand the question to a specialist."
        if "knowledge" in said and not with_citations(said["knowledge"], turn.sources)[1]:
            closest = " ".join(f"[S{number}]" for number in range(1, len(turn.sources[:3]) + 1))
            said["knowledge"] = (
                f"I have no sourced answer. The closest matches are {closest}." if closest else NOTHING_DOCUMENTED
            )
        text = turn.reader.redactor.text("\n\n".join(said.values())[: _LONGEST_ANSWER + 500])
        if len(text) > _LONGEST_ANSWER:
            text = text[:_LONGEST_ANSWER] + " … (the rest is left out)"
        answer.text, answer.cited = with_citations(text, turn.sources) if "knowledge" in answer.agents else (text, [])
        return answer

    async def aclose(self) -> None:
        await self._runner.close()
