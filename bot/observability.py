"""JSON logs, Prometheus metrics and traces. None of them carries a message's or a cluster's content."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

import structlog
from opentelemetry import propagate, trace
from prometheus_client import Counter, Gauge, Histogram

from agents.cluster.redaction import redact

TIME_TO_VERDICT = Histogram("firstfive_time_to_verdict_seconds", "From receiving a mention to its first reply")
MODEL_CALLS = Counter("firstfive_model_calls", "Calls to a model")
MODEL_TOKENS = Counter("firstfive_model_tokens", "Tokens sent to and received from models", ["direction"])
MODEL_COST = Counter("firstfive_model_cost", "Cost at the configured prices")
PLANS = Counter("firstfive_plans", "Plans that reached each state", ["state"])
QUEUE_DEPTH = Gauge("firstfive_queue_depth", "Jobs queued or running, on all replicas")
WATCHER_LAG = Gauge(
    "firstfive_watcher_lag_seconds", "Since a watcher last heard from its source", ["cluster", "watcher"]
)

_CREDENTIALS = (
    "SLACK_BOT_TOKEN",
    "SLACK_APP_TOKEN",
    "SLACK_SIGNING_SECRET",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
)


def _scrubbed(_: Any, __: str, event: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    if failure := event.pop("exc_info", None):
        # Where it happened and its type. An exception's text can quote anything.
        error = (
            failure[1]
            if isinstance(failure, tuple)
            else failure
            if isinstance(failure, BaseException)
            else sys.exception()
        )
        frames = traceback.extract_tb(error.__traceback__)[-8:] if error else []
        event.update(
            {
                "error": type(error).__name__,
                "at": [f"{os.path.basename(f.filename)}:{f.lineno} {f.name}" for f in frames],
            }
        )
    text = redact(str(event["event"])[:2000])
    for secret in filter(None, map(os.environ.get, _CREDENTIALS)):
        text = text.replace(secret, "[redacted]")
    event["event"] = text
    return event


def log_as_json(level: int) -> None:
    shared: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        _scrubbed,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(level)
    logging.getLogger("dbos").addHandler(handler)  # with a handler of ours, DBOS adds none
    logging.getLogger("dbos").propagate = False
    logging.getLogger("slack_bolt.AsyncApp").addFilter(
        lambda record: "`token`" not in str(record.msg)
    )  # about its own environment
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)  # it logs model errors whole; we report them ourselves


def trace_if_configured() -> None:
    os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] = "false"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "false"
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import SpanLimits, TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", "firstfive")
    provider = TracerProvider(span_limits=SpanLimits(max_events=0))  # events hold exceptions' text
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def carried() -> dict[str, str]:
    """The current trace, to be stored with a job."""
    carrier: dict[str, str] = {}
    propagate.inject(carrier)
    return carrier


@contextmanager
def working_on(name: str, parent: dict[str, str] | None = None, **ids: str) -> Iterator[None]:
    tracer, context = trace.get_tracer("firstfive"), propagate.extract(parent) if parent else None
    with (
        tracer.start_as_current_span(
            name, context, attributes=ids, record_exception=False, set_status_on_exception=False
        ),
        structlog.contextvars.bound_contextvars(**ids),
    ):
        yield
