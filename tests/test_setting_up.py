"""What someone meets while setting up: the config file, the manifest, `doctor`, and mistakes."""

import asyncio
import json
import re

import pytest

from agents.errors import Refusal
from bot import settings
from bot.demo.cluster import free_port
from bot.demo.limits import METHODS
from tests.support import bots
from tests.support.bots import ANA, FIRSTFIVE, GUEST, Bot, channel_of
from tests.support.lab import ROOT, run
from tests.support.model import Reply

SMALLEST = (
    'channels:\n  C0123456789: {namespaces: ["shop-*"]}\napprovers:\n  - {users: [U0123456789], namespaces: shop}\n'
)


def load(folder, content):
    (file := folder / "firstfive.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return settings.load(file)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + SMALLEST.replace("\n", "\r\n"), SMALLEST.upper(), SMALLEST.lower(), SMALLEST.encode("utf-16")]
)
def test_a_config_as_people_save_it(saved, tmp_path):
    assert load(tmp_path, saved) == load(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SMALLEST.replace('"shop-*"', "“shop-*”"), "use plain quotes"),
        (SMALLEST.replace("C0123456789", "incidents"), "is not a channel id"),
        (SMALLEST.replace("  C0", "\tC0"), "line 2"),
        (SMALLEST + "chanels: {}", "chanels: there is no such setting"),
        (SMALLEST + "approvers: []", "approvers is given twice"),
        (SMALLEST + "changes:\n  readOnly:\n", "changes.readOnly: Input should be a valid boolean"),
        (SMALLEST + "changes: {expireAfter: soon}", "not a duration"),
        (SMALLEST + "changes: {expireAfter: 15}", "changes.expireAfter: 15 has no unit. Write 15m"),
        (SMALLEST + "alerts: {snoozeFor: '30'}", "30 has no unit"),
        (SMALLEST + "watch: [{channel: C0123456789, namespaces: [billing]}]", "do not include it"),
        (SMALLEST + "clusters: {a: {}, b: {}}", "must list its clusters"),
        (SMALLEST + "mcp: {x: {url: 'http://x.test', agents: [operator], channels: [C01]}}", "mcp.x.tools"),
        pytest.param("[" * 5000, "not YAML", id="nested"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(content, said, tmp_path):
    with pytest.raises(Refusal, match=re.escape(said)):
        load(tmp_path, content)


def test_every_config_in_the_docs_loads(tmp_path):
    for name in ("runbooks", "skills", "note.md"):
        (tmp_path / name).mkdir()
    pages = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    examples = re.findall(r"```yaml\n# firstfive\.yaml\n(.*?)```", pages, re.S)
    assert len([load(tmp_path, example) for example in examples]) >= 3


async def test_the_manifest_grants_what_the_bot_calls():
    manifest = json.loads(await run(*FIRSTFIVE, "manifest", "--url", "https://bot.example.test/"))
    assert {scope for scope, _ in METHODS.values() if scope} <= set(manifest["oauth_config"]["scopes"]["bot"])
    assert manifest["settings"]["interactivity"]["request_url"] == "https://bot.example.test/slack/events"


async def test_a_mistake_gets_one_line_and_no_traceback(account, slack, tmp_path):
    bot = Bot(slack, tmp_path, bots.settings(), account)
    (tmp_path / "broken").write_text("users: [{token: made-up-7Qx2")
    closed = f"127.0.0.1:{free_port()}"
    mistakes = [
        (["--config", "absent.yaml"], {}, "Cannot read absent.yaml"),
        ([], {"SLACK_BOT_TOKEN": ""}, "SLACK_BOT_TOKEN must be"),
        ([], {"SLACK_BOT_TOKEN": "xoxb-made-up-7Qx2"}, "invalid_auth"),
        ([], {"SLACK_APP_TOKEN": "xapp-made-up-7Qx2"}, "invalid_auth"),
        ([], {"KUBECONFIG": "broken"}, "Cannot use the kubeconfig"),
        ([], {"DATABASE_URL": "mysql://a:made-up-7Qx2@db.test/x"}, "Set DATABASE_URL"),
        ([], {"DATABASE_URL": f"postgresql://a:made-up-7Qx2@{closed}/x"}, "Check DATABASE_URL"),
        ([], {"DATABASE_URL": "sqlite:///broken"}, "not a database"),
    ]
    for pair in zip(mistakes[::2], mistakes[1::2], strict=True):
        serve = [*FIRSTFIVE, "serve", "--host", "127.0.0.1", "--port", "0"]
        runs = [run(*serve, *flags, env=bot.env | env, cwd=tmp_path, check=False) for flags, env, _ in pair]
        for (code, out, err), (*_, said) in zip(await asyncio.gather(*runs), pair, strict=True):
            assert (code, out, err.count("\n")) == (1, "", 1) and said in err and "7Qx2" not in err, err


async def test_doctor(lab, account, slack, model, namespace, tmp_path):
    async def doctor(config, **env):
        bot = Bot(slack, tmp_path, config, account, model.environment() | env)
        return await run(*FIRSTFIVE, "doctor", env=bot.env, cwd=tmp_path, check=False)

    model.script = lambda _: Reply("OK")
    config = bots.settings([namespace, "read-only"], approvers=[{"users": [ANA], "namespaces": [namespace]}])
    code, said, _ = await doctor(config)
    assert code == 0 and "Ready." in said and "Add it to writes.namespaces" in said, said

    slack.scopes.remove("files:write")
    slack.channels[channel_of("read-only")]["is_member"] = False
    config["channels"][channel_of(namespace)] = {"namespaces": [namespace, "shpo"], "clusterWide": True}
    config |= {
        "approvers": [{"users": [GUEST], "namespaces": ["other"]}],
        "operator": {"channel": channel_of(namespace)},
    }
    code, said, _ = await doctor(config, GOOGLE_API_KEY="wrong", DATABASE_URL="sqlite:////no/such/folder.db")
    expected = ["lacks files:write", "/invite", "full members", "nobody may approve", "no namespace matches shpo"]
    expected += ["Trivy Operator is not installed", "Check the API key", "cannot create", "6 problems to fix"]
    assert code == 1 and [words for words in expected if words not in said] == [], said
    assert not lab.real_writes(namespace)
