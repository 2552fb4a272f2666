"""Which model each agent uses. Cheap to import, so that a start with no model never loads ADK's."""

import os
from typing import get_args

from agents.errors import Refusal
from agents.options import AgentName, AgentOptions

DEFAULT = "gemini-flash-latest"
NO_MODEL = "No model is set, so this is from the checks alone."


def _has_google_credentials() -> bool:
    vertex = any(
        os.environ.get(f"GOOGLE_GENAI_USE_{each}", "").lower() in ("1", "true") for each in ("VERTEXAI", "ENTERPRISE")
    )
    return vertex or bool(os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY"))


def checked_model(name: str) -> str:
    provider, _, model = name.partition("/")
    if provider == "openai" and model:
        lacking = (
            not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL"))
            and "OPENAI_API_KEY or OPENAI_BASE_URL"
        )
    elif provider == "anthropic" and model:
        lacking = not os.environ.get("ANTHROPIC_API_KEY") and "ANTHROPIC_API_KEY"
    elif name.startswith("gemini"):
        lacking = not _has_google_credentials() and "GOOGLE_API_KEY, or Vertex AI's variables"
    else:
        raise Refusal(
            f"{name[:60]!r} is not a model. Set FIRSTFIVE_MODEL to {DEFAULT}, openai/NAME, anthropic/NAME or none."
        )
    if lacking:
        raise Refusal(f"The model {name} needs credentials. Set {lacking}, or set FIRSTFIVE_MODEL=none.")
    return name


def chosen_models(options: AgentOptions) -> dict[str, str]:
    """Empty when there is no model."""
    default = os.environ.get("FIRSTFIVE_MODEL", "").strip() or (DEFAULT if _has_google_credentials() else "")
    if default.lower() == "none" or not (default or options.models):
        return {}
    names = {agent: options.models.get(agent, default) for agent in get_args(AgentName)}
    if lacking := [agent for agent, name in names.items() if not name]:
        raise Refusal(f"No model is set for the {lacking[0]} agent. Set FIRSTFIVE_MODEL, or models.{lacking[0]}.")
    return {agent: checked_model(name) for agent, name in names.items()}
