"""Settings that change who may approve, and the limits on what is taken in."""

import time

import aiohttp
from slack_sdk.signature import SignatureVerifier

from tests.support import bots
from tests.support.bots import ANA, BEN, CAL, Bot, buttons_of, text_of
from tests.support.lab import eventually, manifest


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
        "expireAfter": "6s",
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
        await talk.click(BEN, card, "Approve", "Verified. Approved by @ana and @ben")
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
