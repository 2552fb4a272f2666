"""Talking to the bot, with no model."""

import asyncio
import json
import re

import pytest

from tests.support import bots
from tests.support.bots import ANA, BEN, CAL, GUEST, OTHER_BOT, OUTSIDER, Conversation, buttons_of, channel_of, text_of
from tests.support.lab import IMAGE, eventually, manifest, workload

SECRETS = [
    "made-up-pw-7Qx2",
    "made-up-key-91Lm4Zr8",
    "made-up-arg-55",
    "made-up-note-77",
    "made-up-config-31",
    "made-up-paste-12",
]


# It must not outlive the module: the stand-in for Slack cannot answer its pings during a synchronous test.
@pytest.fixture(scope="module")
async def shared_bot(account, tmp_path_factory):
    config = bots.settings([*bots.NAMESPACES, "read-only"])
    async with bots.workspace() as slack, bots.Bot(slack, tmp_path_factory.mktemp("bot"), config, account) as bot:
        yield bot


@pytest.fixture
def bot(shared_bot):
    """One bot with no model, shared by the tests that only talk to it."""
    yield shared_bot
    shared_bot.check()


async def plant_secrets(lab, namespace):
    env = [
        {"name": "DATABASE_URL", "value": f"postgres://shop:{SECRETS[0]}@db.test/shop"},
        {"name": "PSP_API_KEY", "value": SECRETS[1]},
    ]
    container = {
        "env": env,
        "args": ["x", "--password", SECRETS[2]],
        "envFrom": [{"configMapRef": {"name": "settings"}}],
    }
    script = (
        'echo "$DATABASE_URL"; echo "sent $PSP_API_KEY and $2"; '
        'echo "FATAL rejected $SMTP_PASSWORD <!channel> https://evil.test/x"; exit 1'
    )
    await lab.apply(
        namespace,
        manifest("v1", "ConfigMap", "settings", data={"SMTP_PASSWORD": SECRETS[4]}),
        manifest("v1", "Secret", "keys", stringData={"key": SECRETS[1]}),
        workload(
            "payouts", run=script, container=container, metadata={"annotations": {"example.test/token": SECRETS[3]}}
        ),
    )

    async def crashed():
        return re.search("Error|BackOff", await lab.kubectl(namespace, "get pods"))

    await eventually(crashed, every=0.3)


async def test_planted_secrets_appear_nowhere(lab, bot, namespace):
    await plant_secrets(lab, namespace)
    talk = bot.talk(namespace)
    await talk.ask(f"payouts is down, I tried password={SECRETS[5]}", "FATAL rejected [redacted]")
    await talk.ask("logs payouts", "sent [redacted] and [redacted]")
    await talk.ask("get deployment,configmap -o yaml", "SMTP_PASSWORD")
    await talk.ask("get secret keys -o yaml", "I never read Secrets")
    await talk.card("restart payouts")
    everything = json.dumps(talk.replies) + bot.log.read_text() + bot.stored()
    assert [secret for secret in SECRETS if secret in everything] == []


async def test_typed_reads(lab, bot, namespace):
    await lab.deploy(
        namespace,
        "web",
        run="seq 3000 | sed 's/^/line /'; seq 3000 | tr 0-9 a-j | sed 's/$/ xyz/'; printf '\\377 bad\\n"
        "'; exec sleep 999",
    )
    asked = {
        "get pods": "Running",
        "`kubectl get deploy web -o wide`": f"{IMAGE}:v1",
        f"k describe deployment/web \u2014namespace {namespace}": "ScalingReplicaSet",
        "kubectl logs deploy/web --tail=9000": "left out",
        "events": "Started",
        "rollout status web": "web is current",
        "rollout history deployment/web": "REVISION",
        "explain pod.spec.dnsPolicy": "ClusterFirst",
        "api-resources": "horizontalpodautoscalers",
        "api-versions": "apps/v1",
        "version": "v1.34",
        "cluster-info": "127.0.0.1",
        "kubectl config get-contexts": "lab",
        "top pods": "no metrics API",
        "get pods -n kube-system": "outside this channel",
        "get nodes": "clusterWide: true",
        "kubectl get pods --as=admin": "do not accept --as",
        "kubectl exec web -- sh": "do not run kubectl exec",
        "get widgets": "no kind called",
        "help": "rollback checkout",
        "scan": "no memory limit",
    }
    bot.slack.refused.clear()
    await asyncio.gather(*(bot.talk(namespace).ask(line, words) for line, words in asked.items()))
    assert len(bot.slack.refused) <= 3  # a stall can bunch a few posts together; with no pacing, 16 are refused


async def test_a_channel_sees_only_its_namespaces(lab, bot, new_namespace):
    ours, theirs = new_namespace(), new_namespace()
    await lab.apply(theirs, workload("ledger", container={"image": f"{IMAGE}:v9"}))
    await bot.talk(theirs).card("scale ledger to 2")
    answers = [
        await bot.talk(ours).ask(line)
        for line in ("why is ledgr down", "what's broken?", "restart ledgre", "get pods -A", "get namespaces")
    ]
    assert "ledger" not in text_of(*answers) and theirs not in text_of(*answers)
    assert "no entries" in text_of(*await bot.audit(ours)) and "not a filter, or a namespace" in text_of(
        *await bot.audit(ours, theirs)
    )


async def test_who_gets_no_answer(lab, bot, namespace):
    await lab.apply(namespace, workload("web"))
    slack, card = bot.slack, await (talk := bot.talk(namespace)).card("scale web to 2")
    for user in (GUEST, OUTSIDER, OTHER_BOT):
        assert (await bot.talk(namespace).ask("get pods", "full members", user))["only_for"] == user
        assert (await talk.click(user, card, "Approve", "full members"))["only_for"] == user
    slack.faults["users.info"].append("user_not_found")
    await talk.click(ANA, card, "Approve", "could not confirm who you are")
    slack.add_channel("C0UNLISTED", "unlisted")
    assert 'C0UNLISTED: {namespaces: ["NAME"]}' in text_of(await Conversation(slack, "C0UNLISTED").ask("get pods"))
    slack.channels[channel_of(namespace)]["is_ext_shared"] = True
    assert "shared with another organisation" in text_of(await bot.talk(namespace).ask("get pods"))
    assert buttons_of(card) == ["Approve", "Reject"] and not lab.real_writes(namespace)


async def test_a_mention_is_handled_once_and_a_thread_in_order(lab, bot, namespace):
    await lab.apply(namespace, *(workload(name, spec={"replicas": 0}) for name in ("first", "second", "third")))
    talk = bot.talk(namespace)
    message = await talk.say("how is first?")
    await asyncio.gather(
        bot.slack.announce(message), bot.slack.announce(message, edited={"user": CAL}, text=message["text"] + " help")
    )
    await talk.say("how is second?")
    await talk.ask("how is third?", "third is scaled")
    assert [each["text"].split()[0] for each in talk.replies if "scaled" in each["text"]] == [
        "first",
        "second",
        "third",
    ]


async def test_under_an_alert_it_reads_the_alert(lab, bot, namespace):
    await lab.apply(
        namespace, workload("cart", container={"image": f"{IMAGE}:v9"}), workload("other", spec={"replicas": 0})
    )
    posts = [
        {
            "attachments": [
                {"title": f"[FIRING:1] KubePodNotReady {namespace} cart-6b7f9d8c5d-x2x7q warning", "fallback": "x"}
            ]
        },
        {"attachments": [{"text": f"**Firing**\nLabels:\n - deployment = cart\n - namespace = {namespace}"}]},
        {
            "attachments": [
                {
                    "blocks": [
                        {"type": "section", "text": {"type": "mrkdwn", "text": "*<https://pd.test/1|cart> is down*"}}
                    ]
                }
            ]
        },
    ]
    for post in posts:
        parent = bot.slack.add_message(channel_of(namespace), OTHER_BOT, "", **post)
        await bot.talk(namespace, parent["ts"]).ask("what is this about?", f"Deployment {namespace}/cart")


async def test_changes_need_an_exact_name_and_a_real_request(lab, bot, namespace):
    await lab.deploy(namespace, "checkout-api")
    await lab.apply(namespace, workload("checkout-worker", spec={"replicas": 0}))
    await lab.break_image(namespace, "checkout-api")
    talk = bot.talk(namespace)
    await talk.ask("restart checkout-apj", "Did you mean checkout-api")
    await talk.ask("Don\u2019t restart checkout-api", "cannot pull")
    await talk.ask("scale checkout-api to -1", "greater than or equal to 0")
    choice = await talk.ask("what's up with checkout?", "Which one")
    assert not any("Approve" in buttons_of(each) for each in talk.replies)
    await talk.click(BEN, choice, f"{namespace}/checkout-worker", "checkout-worker is scaled to 0")
    await talk.ask("I approve", "Words cannot approve or reject", ANA)
    assert not lab.real_writes(namespace)


async def test_a_hurried_conversation(lab, bot, namespace):
    await lab.deploy(namespace, "cart", run="echo open for business; exec sleep 999")
    await lab.apply(namespace, workload("odd", pod={"nodeSelector": {"pool": "none"}}))
    await lab.break_image(namespace, "cart")
    await bot.talk(namespace).ask("restart cart and odd", "I did not take that as a change")
    assert not lab.audited_writes(namespace)

    faults = await (talk := bot.talk(namespace)).ask("whats broken", "2 faults")
    await talk.click(CAL, faults, f"{namespace}/cart", "ApproveReject")
    assert "Evidence" not in text_of(await talk.ask("fix it", "is waiting for approval"))
    for typed, said in {
        "never mind": "Use the buttons",
        "show me the logs": "open for business",
        "roll it back": "Say: roll cart back",
        "events cart": "ErrImagePull",
        "kubectl get pods --show-labels": "app=cart",
        "is cart ok in staging": "I know no place called staging",
        "set resources cart --limits memory=512": "such as 512Mi",
        "set image cart v1": "changes the image's repository",
        "freeze all the things": "I did nothing",
        "who approved that?": "proposed by @cal",
    }.items():
        await talk.ask(typed, said)


async def test_steps_secrets_and_who_can_approve(lab, bot, namespace):
    container = {"env": [{"name": "DBPASS", "value": "oldhorse"}]}
    await lab.apply(namespace, workload("auth", container=container, spec={"replicas": 2}))
    talk = bot.talk(namespace)
    card = await talk.card("scale auth up 1")
    assert "- 2\n+ 3" in text_of(card)
    await talk.ask("scale auth up to 1", "has 2 replicas, so that does not fit")
    await talk.click(CAL, card, "Approve", "@ana and @ben can approve it")
    await talk.card("set image auth shop/auth:3f9c2ab")
    await talk.card("set env auth AUTH_URL=https://auth.example.test/token")
    await talk.ask("set env auth DBPASS=newhorse", "looks like a secret")
    await talk.card("unset env auth DBPASS")
    assert "horse" not in talk.text + text_of(*await bot.audit(namespace)) and "newhorse" not in bot.stored()


async def test_without_write_access_the_fix_is_a_command(lab, bot):
    await lab.apply("read-only", workload("idle", spec={"replicas": 0}))
    reply = await bot.talk("read-only").ask("scale idle to 3", "writes.namespaces")
    assert "kubectl scale deployment/idle -n read-only --replicas=3" in text_of(reply) and not buttons_of(reply)


async def test_forged_and_replayed_clicks(lab, bot, new_namespace):
    ours, theirs = new_namespace(), new_namespace()
    await lab.apply(ours, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    card = await (talk := bot.talk(ours)).card("set config flags a=2")
    original = json.loads(json.dumps(card))
    await bot.talk(theirs, card["thread_ts"]).click(
        ANA, original | {"channel": channel_of(theirs)}, "Approve", "no such plan"
    )
    for value in ("0" * 16, "' OR 1=1 --", "\0", ""):
        await bot.slack.click(ANA, card, "Approve", value=value)
    await eventually(lambda: talk.text.count("no such plan") == 4)
    assert not lab.real_writes(ours)
    await talk.click(ANA, card, "Approve", "Applied, not verified")
    await talk.click(BEN, original, "Approve", "already unverified")
    undo = await talk.click(CAL, card, "Undo", "Undo: Set a")
    await talk.click(CAL, undo, "Reject", "Rejected by @cal")
    assert len(lab.real_writes(ours)) == 1


async def test_freeze(lab, bot, namespace):
    await lab.apply(namespace, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    card = await (talk := bot.talk(namespace)).card("set config flags a=2")
    await talk.ask("freeze prod", "Nothing is frozen", BEN)
    await talk.ask("freeze", "Only an approver", CAL)
    await talk.ask("freeze", f"Changes to {namespace} in lab are frozen", BEN)
    await eventually(lambda: "froze changes" in text_of(card))
    await talk.click(ANA, card, "Approve", "An approver can say “unfreeze”")
    later = await talk.ask("set config flags b=1", "needs an “unfreeze” first")
    await talk.ask("status", "were frozen by @ben")
    await talk.ask("unfreeze", "allowed again", ANA)
    await eventually(lambda: "froze" not in text_of(card, later))
    await talk.click(ANA, card, "Approve", "Applied, not verified")
    assert f"frozen by @ben ({BEN})" in text_of(await talk.ask("audit user @ben since 1h"))


async def test_a_long_diff_arrives_whole_and_slack_may_fail_at_each_step(lab, bot, namespace):
    lines = [f"setting number {number} is fine" for number in range(400)]
    await lab.apply(namespace, manifest("v1", "ConfigMap", "big", data={"conf": "\n".join(lines)}))
    faults = bot.slack.faults
    faults["chat.postMessage"] += ["ratelimited", "service_unavailable", "drop the reply"]
    await (talk := bot.talk(namespace)).card("set config big conf=short")
    cards = await eventually(lambda: len(found := [each for each in talk.replies if buttons_of(each)]) == 2 and found)
    assert all(line in talk.replies[0]["file"]["content"] for line in lines)
    faults["chat.update"] += ["internal_error", "ratelimited", "drop the reply"]
    await asyncio.gather(*(bot.slack.click(ANA, card, "Approve") for card in cards))
    await eventually(lambda: "Applied, not verified" in talk.text)
    assert len(lab.real_writes(namespace)) == 1

    faults["files.getUploadURLExternal"].append("file_uploads_disabled")
    await talk.card("undo")
    assert all(line in talk.text for line in lines)


async def test_an_oversized_message_is_refused(bot, namespace):
    await bot.talk(namespace).ask("x " * 7000, "over 12000 characters")
