"""Each provider's wire format, and what is said when a model fails or its budget is spent."""

from contextlib import aclosing

import pytest
from google.adk.sessions import InMemorySessionService

from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.options import AgentOptions
from agents.team.choice import chosen_models
from agents.team.consulting import Team
from agents.tools.turn import Turn, Usage
from tests.support.model import KEY, Reply, call, script, to

PROVIDERS = ["gemini-flash-latest", "openai/any", "anthropic/any"]
SCALE = call("propose_scale", kind="deployment", name="web", namespace="shop", replicas=3)


@pytest.fixture
def consult(model, monkeypatch):
    async def consult(*messages, provider=PROVIDERS[0], spending=None, env=None, models=None, **budget):
        for name, value in (model.environment(provider) | (env or {})).items():
            monkeypatch.setenv(name, value)
        options = AgentOptions(budget={"retries": 0} | budget, models=models or {})
        async with aclosing(Team(chosen_models(options), options, InMemorySessionService())) as team:
            for message in messages:
                turn = Turn(Reader(None, Scope(("shop",))), spending=spending)
                answer = await team.consult(turn, "channel", "thread", message)
        return answer, turn

    return consult


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_tool_call_and_its_result_make_the_round_trip(provider, model, consult):
    model.script = script("operator", SCALE, lambda asked: f"Done: {'Proposed: Scale web' in asked.results[0]}")
    answer, turn = await consult("more web", "and again", provider=provider)
    assert (answer.text, answer.trouble, answer.agents) == ("Done: True", "", ["operator"])
    assert [each.title for each in turn.proposals] == ["Scale web to 3"]
    assert [each.agent for each in model.requests] == ["coordinator", "operator", "operator"] * 2
    assert turn.usage.calls == 3 and turn.usage.input_tokens > 100 and turn.usage.output_tokens == 30


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_failing_model_costs_one_line(provider, model, consult):
    failures = [
        (Reply(status=503), "HTTP 503"),
        (Reply(status=429), "HTTP 429"),
        (Reply(garbage=True), "No answer from the model"),
        (Reply(), "empty or malformed"),
        (Reply("late", wait=5), "timed out"),
        (Reply("It is DNS."), "did not hand the question"),
        (to("root"), "No answer from the model"),
    ]
    for reply, said in failures:
        model.script = lambda _, reply=reply: reply
        answer, _ = await consult("why?", provider=provider, callTimeout=0.3 if reply.wait else 60)
        assert said in answer.trouble and "\n" not in answer.trouble and not answer.text, reply
    wrong = dict.fromkeys(("GOOGLE_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"), f"not-{KEY}")
    answer, _ = await consult("why?", provider=provider, env=wrong)
    assert "refused the credentials" in answer.trouble and KEY not in answer.trouble


async def test_a_passing_failure_is_retried(model, consult):
    replies = iter([Reply(status=503), to("diagnostics"), Reply("Fine.")])
    model.script = lambda _: next(replies)
    answer, turn = await consult("why?", retries=1)
    assert (answer.text, turn.usage.calls) == ("Fine.", 3)


@pytest.mark.parametrize(
    ("budget", "setting", "calls"),
    [
        ({}, "turnCalls", 10),
        ({"turnTokens": 1}, "turnTokens", 1),
        ({"turnCost": 0.01, "inputPrice": 1e6}, "turnCost", 1),
        ({"dayCalls": 3}, "dayCalls", 3),
        ({"dayTokens": 1}, "dayTokens", 1),
        ({"dayCost": 0.01, "inputPrice": 1e6}, "dayCost", 1),
        ({"dayTime": 1e-6}, "dayTime", 1),
        ({"turnTime": 0}, "turnTime", 0),
    ],
)
async def test_a_model_that_never_stops_meets_its_budget(budget, setting, calls, model, consult):
    class Spending:
        used = Usage()

        async def today(self):
            return self.used

        async def add(self, usage):
            self.used.add(usage)

    model.script = script("operator", SCALE)
    answer, _ = await consult("more web", spending=Spending(), **budget)
    assert f"budget.{setting}" in answer.trouble and len(model.requests) == calls


async def test_bad_tool_calls_are_the_models_to_correct(model, consult):
    calls = [
        call("propose_scale", kind="deployment", name="web", namespace="billing", replicas=0),
        call("propose_scale", kind="deployment", name="../secrets", namespace="shop", replicas=1),
        call("propose_scale", kind="deployment", name="web", namespace="shop", replicas="many"),
        call("get", kind="pods", namespace="billing"),
        call("confirm_and_execute", plan="1"),
    ]
    model.script = script("operator", *calls, "Sorry.")
    answer, turn = await consult("more web")
    assert answer.text == "Sorry." and not turn.proposals
    assert all("error" in result for result in model.requests[-1].results) and len(model.requests[-1].results) == 5


async def test_each_agent_has_only_its_own_tools_and_model(model, consult):
    for specialist in ("diagnostics", "knowledge", "summariser", "operator"):
        model.script = script(specialist, "Fine.")
        await consult("hello", models={"summariser": "openai/small"})
    tools = {each.agent: set(each.tools) - {"transfer_to_agent"} for each in model.requests}
    assert tools["coordinator"] == tools["summariser"] == set() and tools["knowledge"] == {"search_knowledge"}
    assert [agent for agent in tools if any("propose" in tool for tool in tools[agent])] == ["operator"]
    assert [each.agent for each in model.requests if '"small"' in each.raw] == ["summariser"]


async def test_a_long_thread_stays_within_the_window(model, consult):
    model.script = script("diagnostics", "word " * 300)
    await consult(*(f"question {number} " + "detail " * 300 for number in range(30)))
    first, last = model.requests[1].raw, model.requests[-1].raw
    assert len(last) < len(first) + 7000 and "question 28" in last


@pytest.mark.parametrize(
    ("name", "said"),
    [("gpt-4", "is not a model"), ("anthropic/x", "ANTHROPIC_API_KEY"), ("gemini-x", "GOOGLE_API_KEY")],
)
def test_a_model_that_cannot_work_is_refused_at_start(name, said, monkeypatch):
    monkeypatch.setenv("FIRSTFIVE_MODEL", name)
    with pytest.raises(Refusal, match=said):
        chosen_models(AgentOptions())


async def test_gemini_by_way_of_vertex_ai(model, consult):
    env = {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_VERTEX_BASE_URL": model.url}
    answer, _ = await consult("why?", env=env)
    assert answer.text == "Scripted answer." and "/publishers/google/models/" in model.requests[-1].path
