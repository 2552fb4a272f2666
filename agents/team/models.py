"""Every model call goes through `Metered`, the one place for timeouts, retries and budgets."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from agents.cluster.redaction import redact
from agents.diagnosis.findings import shorten
from agents.errors import Refusal
from agents.options import Budget
from agents.team.guards import text_of
from agents.tools.turn import Spending, Usage, current


class ModelTrouble(Refusal):
    """One line on why the model gave no answer."""

    def __init__(self, why: str, *, passing: bool = False) -> None:
        super().__init__(why)
        self.passing = passing


def connect(name: str) -> BaseLlm:
    """Each SDK is imported only if used: Anthropic's alone takes seconds."""
    provider, _, model = name.partition("/")
    if provider == "openai":
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI

        return OpenAILlm(
            model=model, client=AsyncOpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "unused", max_retries=0)
        )
    if provider == "anthropic":
        from anthropic import AsyncAnthropic
        from google.adk.models.anthropic_llm import AnthropicLlm

        return AnthropicLlm(model=model, client=AsyncAnthropic(max_retries=0))
    from google.adk.models.google_llm import Gemini

    return Gemini(model=name)


def _spent(used: Usage, calls: int, tokens: int, cost: float | None, seconds: float | None) -> str | None:
    limits = {
        "calls": (used.calls, calls),
        "tokens": (used.input_tokens + used.output_tokens, tokens),
        "cost": (used.cost, cost),
        "time": (used.seconds, seconds),
    }
    return next((what for what, (amount, limit) in limits.items() if limit is not None and amount >= limit), None)


def _says_something(response: LlmResponse) -> bool:
    parts = response.content.parts or [] if response.content else []
    return any(part.function_call or ((part.text or "").strip() and not part.thought) for part in parts)


class Metered(BaseLlm):
    inner: BaseLlm
    budget: Budget

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield await self.answer(llm_request, current().usage, current().spending)

    async def answer(self, request: LlmRequest, so_far: Usage, spending: Spending | None) -> LlmResponse:
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, ModelTrouble) and error.passing),
            stop=stop_after_attempt(self.budget.retries + 1),
            wait=wait_exponential_jitter(0.5, 8, jitter=0.5),
            reraise=True,
        )
        return await retrying(self._call, request, so_far, spending)

    async def _require_budget(self, so_far: Usage, spending: Spending | None) -> None:
        budget = self.budget
        if what := _spent(so_far, budget.turn_calls, budget.turn_tokens, budget.turn_cost, None):
            raise ModelTrouble(f"this question used up its budget (budget.turn{what.capitalize()}). Ask a narrower one")
        today = await spending.today() if spending else Usage()
        if what := _spent(today, budget.day_calls, budget.day_tokens, budget.day_cost, budget.day_time):
            raise ModelTrouble(f"today's budget is spent (budget.day{what.capitalize()}). It renews at 00:00 UTC")

    async def _call(self, request: LlmRequest, so_far: Usage, spending: Spending | None) -> LlmResponse:
        await self._require_budget(so_far, spending)
        used, started = Usage(calls=1), time.monotonic()
        try:
            async with asyncio.timeout(self.budget.call_timeout):
                responses = [each async for each in self.inner.generate_content_async(request)]
            if tokens := responses[-1].usage_metadata if responses else None:
                used.input_tokens = tokens.prompt_token_count or 0
                used.output_tokens = (tokens.candidates_token_count or 0) + (tokens.thoughts_token_count or 0)
                used.cost = (
                    used.input_tokens * self.budget.input_price + used.output_tokens * self.budget.output_price
                ) / 1e6
        except TimeoutError:
            raise ModelTrouble(f"it timed out after {self.budget.call_timeout:g} s", passing=True) from None
        except Exception as error:  # three SDKs, each with errors of its own
            status = getattr(error, "status_code", None) or getattr(error, "code", None)
            said = f"HTTP {status}" if isinstance(status, int) else type(error).__name__
            if status in (401, 403):  # these errors can quote the key
                raise ModelTrouble(f"it refused the credentials ({said}). Check the API key") from None
            lasting = isinstance(status, int) and status < 500 and status not in (408, 429)
            why = f"{said}: {shorten(redact(str(getattr(error, 'message', error))[:2000]), 140)}" if lasting else said
            raise ModelTrouble(f"the call failed ({why})", passing=not lasting) from None
        finally:
            used.seconds = time.monotonic() - started
            so_far.add(used)
            if spending:
                await spending.add(used)
        if not (responses and _says_something(responses[-1])):
            reason = responses[-1].error_code if responses else None
            raise ModelTrouble("its reply was empty or malformed" + f" ({reason})" * bool(reason), passing=True)
        return responses[-1]


async def ask_once(name: str, budget: Budget, prompt: str) -> str:
    """One call with no tools and no cluster, for `doctor` and for grading."""
    inner = connect(name)
    request = LlmRequest(model=inner.model, contents=[types.UserContent(prompt)])
    return text_of(
        (await Metered(model=inner.model, inner=inner, budget=budget).answer(request, Usage(), None)).content
    )
