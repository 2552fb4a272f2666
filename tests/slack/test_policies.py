"""Settings that change who may approve, and the limits on what is taken in."""

import time
from contextlib import aclosing

import aiohttp
from slack_sdk.signature import SignatureVerifier

from bot.changes.plan import Thread
from bot.messages import plain
from bot.slack.api import Api
from bot.slack.outbox import Outbox
from tests.support import bots
from tests.support.bots import ANA, BEN, CAL, Bot, buttons_of, text_of
from tests.support.lab import eventually, manifest
from tests.support.model import Reply


async def test_groups_self_approval_protection_and_kubernetes_access(lab, account, slack, new_namespace, tmp_path):
    plain, protected = new_namespace(), new_namespace()
    for each in (plain, protected):
        await lab.apply(each, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    await lab.kubectl(
        protected, "create rolebinding people --clusterrole=edit --user=ana@example.test --user=ben@example.test"
    )
    slack.groups["S0ONCALL"] = [ANA, BEN]
    rules = {
        "selfApproval": False,
        "requireKubernetesAccess": True,
        "protectedNamespaces": [protected],
        "stableFor": 1,
        "expireAfter": "20s",
    }
    config = bots.settings(approvers=[{"groups": ["S0ONCALL"], "namespaces": ["team-*"]}], changes=rules)
    async with Bot(slack, tmp_path, config, account) as bot:
        expiring = await (talk := bot.talk(plain)).card("set config flags a=2")
        await talk.click(ANA, expiring, "Approve", "Kubernetes does not let ana@example.test patch configmaps")
        slack.faults["usergroups.users.list"].append("plan_upgrade_required")
        await talk.click(ANA, expiring, "Approve", "plan_upgrade_required")
        slack.groups["S0ONCALL"].remove(BEN)
        await talk.click(BEN, expiring, "Reject", "not an approver")
        slack.groups["S0ONCALL"].append(BEN)

        own = await (talk := bot.talk(protected)).card("set config flags a=3", ANA)
        await talk.click(ANA, own, "Approve", "another approver has to click")
        card = await talk.card("set config flags a=2", CAL)
        await talk.click(ANA, card, "Approve", "Approved by @ana so far")
        assert not lab.real_writes(protected)
        await talk.click(BEN, card, "Approve", "not verified. Approved by @ana and @ben")
        await eventually(lambda: "Expired" in text_of(expiring) and "Superseded" in text_of(own))
        assert buttons_of(expiring) == [] and not lab.real_writes(plain)


async def test_read_only_rate_limits_and_signatures(lab, account, slack, namespace, tmp_path):
    await lab.apply(namespace, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    config = bots.settings(changes={"readOnly": True}, limits={"mentionsPerMinute": 2})
    async with Bot(slack, tmp_path, config, account, sockets=False) as bot, aiohttp.ClientSession() as session:
        talk = bot.talk(namespace)
        await talk.ask("set config flags a=2", "changes.readOnly")
        await talk.ask("help")
        await talk.ask("help", "more than 2 requests")
        await talk.ask("stop", "Stopped")
        assert not lab.audited_writes(namespace)

        body, now = '{"type": "url_verification", "challenge": "c"}', int(time.time())
        for secret, stamp, sent, status in [
            (slack.signing_secret, now, body, 200),
            ("other", now, body, 401),
            (slack.signing_secret, now - 400, body, 401),
            (slack.signing_secret, now, body + " ", 401),
        ]:
            signature = SignatureVerifier(secret).generate_signature(timestamp=str(stamp), body=body)
            headers = {
                "X-Slack-Request-Timestamp": str(stamp),
                "X-Slack-Signature": signature,
                "Content-Type": "application/json",
            }
            async with session.post(f"{bot.url}/slack/events", data=sent, headers=headers) as response:
                assert response.status == status
        assert "firstfive_queue_depth" in (await bot.get("/metrics"))[1]


async def test_a_full_queue_refuses_all_but_stop(account, slack, model, namespace, tmp_path):
    model.script = lambda _: Reply("Never.", wait=600)
    async with Bot(slack, tmp_path, bots.settings(limits={"queueDepth": 1}), account, model.environment()) as bot:

        async def queued(number):
            return f"firstfive_queue_depth {number}" in (await bot.get("/metrics"))[1]

        await (talk := bot.talk(namespace)).say("anything odd going on")
        await eventually(lambda: queued(1), every=0.5)
        assert (await talk.ask("help", "too much queued"))["only_for"] == CAL
        await talk.ask("stop", "Stopped")
        await eventually(lambda: queued(0), every=0.5)
        await talk.ask("help", "rollback checkout")


async def test_progress_edits_leave_room_for_cards(slack, monkeypatch):
    monkeypatch.setenv("SLACK_API_URL", slack.environment()["SLACK_API_URL"])
    slack.add_channel("C0BUSY", "busy")
    async with aclosing(Api(slack.bot_token, lambda: 2)) as one, aclosing(Api(slack.bot_token, lambda: 2)) as two:
        replicas, shown = [Outbox(one), Outbox(two)], set()
        ts = await replicas[0].post(Thread("C0BUSY", ""), plain("Looking…"))
        for step in range(200):
            await replicas[step % 2].edit_if_idle("C0BUSY", ts, plain(f"Step {step}"))
            shown.add(text_of(*slack.messages))
        for step in range(20):
            await replicas[step % 2].edit("C0BUSY", ts, plain(f"Card {step}"), patience=0)
    assert 20 < len(shown) < 40 and text_of(*slack.messages) == "Card 19" and not slack.refused
