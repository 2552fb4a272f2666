"""A plan's card: what Approve will do, what will bite, and then what became of it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from agents.diagnosis.findings import count, shorten, span
from agents.errors import Refusal
from bot.changes.plan import Plan, State
from bot.incidents.chat import Gone
from bot.messages import Bold, Button, Buttons, Code, Message, Part, Small, Text
from bot.slack import blocks
from bot.slack.api import SlackRefused
from bot.slack.outbox import Outbox

_INLINE_DIFF = 2700
_HEADLINES: dict[State, str] = {
    "approved": "⏳ Applying…",
    "executing": "⏳ Applying…",
    "applied": "⏳ Applied. Checking that it holds…",
    "verified": "✅ Verified.",
    "unverified": "⚪ Applied, not verified.",
    "relapsed": "🔴 No longer verified.",
    "failed": "🔴 Applied, but it failed.",
    "timed out": "🟠 Applied, but it timed out.",
    "reverted": "🔴 Applied, then reverted.",
    "undone": "↩️ Applied, then undone.",
    "overtaken": "⚪ Applied, then changed again.",
    "rejected": "⚪ Rejected. Nothing was applied.",
    "expired": "⚪ Expired. Nothing was applied.",
    "stale": "🟠 Out of date. Nothing was applied.",
    "superseded": "⚪ Superseded. Nothing was applied.",
    "not applied": "🔴 Not applied.",
}
_NOWHERE = ("channel_not_found", "is_archived", "not_in_channel")


def is_long(plan: Plan) -> bool:
    return blocks.size(plan.diff) > _INLINE_DIFF


def _waiting(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    if plan.frozen_by:
        parts.append(Text("🧊 ", Bold(f"{plan.frozen_by} froze changes."), " This needs an “unfreeze” first."))
    parts += [Text("⚠️ ", shorten(warning, 400)) for warning in plan.warnings[:6]]
    if len(plan.warnings) > 6:
        parts.append(Text("⚠️ ", shorten(" ".join(plan.warnings[6:]), 900)))
    if plan.approvals_needed > 1:
        so_far = f" Approved by @{plan.approvers[0].name} so far." if plan.approvers else ""
        parts.append(Text(Bold("Needs two different approvers."), so_far))
    return [
        *parts,
        Buttons(Button("Approve", "approve", plan.id, "primary"), Button("Reject", "reject", plan.id, "danger")),
    ]


def card(plan: Plan) -> Message:
    origin = plan.origin
    parts: list[Part] = [Text(Bold(plan.title), f"\n{plan.target} on cluster {origin.cluster}")]
    if is_long(plan):
        parts.append(
            Text(
                f"The diff has {count(plan.diff.count(chr(10)) + 1, 'line')}. "
                f"It is in this thread, whole, as {plan.id}.diff: read it first."
            )
        )
    else:
        parts.append(Code(plan.diff))
    small = [f"Asked for by {'@' * bool(origin.requester.id)}{origin.requester.name}: {shorten(origin.reason, 110)}"]
    if plan.state == "pending":
        parts += _waiting(plan)
        small.append(
            f"Expires at {datetime.fromtimestamp(plan.expires, UTC):%H:%M} UTC ({span(plan.expires - plan.created)})"
        )
        if origin.requester.id:
            small.append(
                "An approver may approve their own request" if plan.self_approval else "The requester may not approve"
            )
        summary = f"Approve? {plan.title}"
    else:
        approved = f"Approved by {' and '.join(f'@{each.name}' for each in plan.approvers)}. " * (
            len(plan.approvers) >= plan.approvals_needed
        )
        parts.append(Text(Bold(_HEADLINES[plan.state]), f" {approved}{shorten(plan.detail, 900)}".rstrip()))
        parts += [Buttons(Button("Undo", "undo", plan.id))] * plan.can_undo
        summary = f"{plan.title}: {plan.state}. {approved}".strip()
    return Message(summary, [*parts, Small(" · ".join([*small, f"Audit {plan.anchor}"]))])


@dataclass(frozen=True)
class Cards:
    outbox: Outbox
    on_shown: Callable[[Plan], Awaitable[None]]

    async def show(self, plan: Plan) -> str | None:
        await self.on_shown(plan)
        try:
            return await self._draw(plan)
        except SlackRefused as refusal:
            if refusal.code in _NOWHERE:  # trying again would fail forever
                return plan.card
            raise

    async def _draw(self, plan: Plan) -> str:
        thread, message = plan.origin.thread, card(plan)
        if plan.card:
            with suppress(Gone):
                await self.outbox.edit(thread.channel, plan.card, message)
                # An edit notifies nobody, and these need someone's eyes.
                if plan.state in ("failed", "timed out", "reverted", "relapsed"):
                    await self.outbox.post(
                        thread,
                        Message(message.summary, [Text(Bold(f"{_HEADLINES[plan.state]} {plan.title}: "), plan.detail)]),
                    )
                return plan.card
        elif is_long(plan):
            try:
                await self.outbox.attach(thread, f"{plan.id}.diff", plan.diff)
            except Refusal:  # a workspace can forbid uploads
                await self.outbox.post(
                    thread, Message(f"{plan.id}.diff", [Text(Bold(f"{plan.id}.diff")), Code(plan.diff)])
                )
        return await self.outbox.post(thread, message)
