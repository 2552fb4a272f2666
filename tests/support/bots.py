"""The real bot as a process, and a person's view of a conversation with it."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager

import aiohttp
import yaml

from bot.demo.cluster import free_port
from bot.demo.delivery import Slack
from bot.demo.limits import walk
from bot.demo.workspace import BOT_USER
from tests.support.lab import WRITER, eventually

ANA, BEN, CAL = "U0ANA", "U0BEN", "U0CAL"  # two approvers and a bystander
GUEST, OUTSIDER, OTHER_BOT = "U0GUEST", "U0OUTSIDER", "U0ROBOT"
NAMESPACES = [f"team-{number}" for number in range(100, 190)]
FIRSTFIVE = [sys.executable, "-m", "bot"]
NO_MODEL = {"FIRSTFIVE_MODEL": "none"}


def channel_of(namespace):
    return "C0" + namespace.upper().replace("-", "")


def settings(namespaces=NAMESPACES, **more):
    return {
        "clusters": {"lab": {"writeAs": WRITER}},
        "channels": {channel_of(each): {"namespaces": [each]} for each in namespaces},
        "approvers": [{"users": [ANA, BEN, GUEST, OUTSIDER, OTHER_BOT], "namespaces": ["*"], "clusterWide": True}],
        "changes": {"stableFor": 1},
        "limits": {"mentionsPerMinute": 10_000},
    } | more


@asynccontextmanager
async def workspace():
    async with Slack().serving() as slack:
        for user in (ANA, BEN, CAL):
            slack.add_user(user, user[2:].lower())
        slack.add_user(GUEST, "guest", is_restricted=True)
        slack.add_user(OUTSIDER, "outsider", team_id="T0ELSEWHERE")
        slack.add_user(OTHER_BOT, "robot", is_bot=True)
        yield slack


def text_of(*messages):
    blocks = [block for message in messages for block in message.get("blocks", [])]
    return "\n".join(
        "".join(each["text"] for each in walk(block) if isinstance(each.get("text"), str)) for block in blocks
    )


def buttons_of(message):
    return [each["text"]["text"] for each in walk(message.get("blocks", [])) if each.get("type") == "button"]


class Conversation:
    def __init__(self, slack, channel, ts=None):
        self.slack, self.channel, self.ts, self._since = slack, channel, ts, "0"

    @property
    def replies(self):
        here = [each for each in self.slack.messages if each["channel"] == self.channel and each["user"] == BOT_USER]
        return [
            each
            for each in here
            if self.ts in (each["thread_ts"], each["ts"]) or (each.get("only_for") and not each["thread_ts"])
        ]

    @property
    def text(self):
        return text_of(*self.replies)

    async def say(self, text, user=CAL):
        message = await self.slack.say(user, self.channel, f"@firstfive {text}", self.ts)
        assert message["acked"]
        self.ts, self._since = self.ts or message["ts"], message["ts"]
        return message

    async def shows(self, words, seconds=30):
        """The first message since we last spoke that holds these words."""

        def find():
            found = [each for each in self.replies if each["ts"] > self._since and words in text_of(each)]
            assert found, f"no {words!r} in:\n{self.text}"
            return found[0]

        return await eventually(find, seconds, every=0.02)

    async def ask(self, text, words="", user=CAL):
        await self.say(text, user)
        return await self.shows(words)

    async def card(self, text, user=CAL):
        return await self.ask(text, "ApproveReject", user)

    async def click(self, user, message, label, words, seconds=60):
        """Clicks, and waits for the card or a private reply to say these words."""
        self._since = self.slack.next_ts()
        assert await self.slack.click(user, message, label)

        def find():
            found = [
                each
                for each in [message, *(r for r in self.replies if r["ts"] > self._since)]
                if words in text_of(each)
            ]
            assert found, f"no {words!r} in:\n{self.text}"
            return found[0]

        return await eventually(find, seconds)


class Members:
    """What people do in the workspace, wherever the bot runs."""

    def __init__(self, slack):
        self.slack = slack

    def talk(self, namespace, ts=None):
        return Conversation(self.slack, channel_of(namespace), ts)

    async def audit(self, namespace, words="", user=CAL):
        since = self.slack.next_ts()
        assert await self.slack.slash(user, channel_of(namespace), f"/k8s-audit {words}".strip())
        return await eventually(
            lambda: [each for each in self.slack.messages if each["ts"] > since and each.get("only_for") == user]
        )


class Bot(Members):
    def __init__(self, slack, folder, config, kubeconfig, env=None, sockets=True, program=FIRSTFIVE, port=None):
        self.slack, self.folder, self.port, self._program = slack, folder, port or free_port(), program
        self.url, self.log, self.process = f"http://127.0.0.1:{self.port}", folder / f"bot-{self.port}.log", None
        self.may_log_errors, self._checked = False, 0
        own = {"KUBECONFIG": str(kubeconfig), "DATABASE_URL": f"sqlite:///{folder}/firstfive.db"}
        self.env = os.environ | slack.environment(sockets=sockets) | own | NO_MODEL | (env or {})
        (folder / "firstfive.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        for channel in config["channels"].keys() - slack.channels.keys():
            slack.add_channel(channel, channel.lower())
        slack.request_urls += [f"{self.url}/slack/events"] * (not sockets)

    async def get(self, path):
        try:
            async with aiohttp.ClientSession() as session, session.get(self.url + path) as response:
                return response.status, await response.text()
        except aiohttp.ClientError:
            return 0, ""

    async def start(self):
        with self.log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self._program,
                "serve",
                "--host",
                "127.0.0.1",
                "--port",
                str(self.port),
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

        async def ready():
            if self.process.returncode is not None:
                raise RuntimeError(self.log.read_text())
            return (await self.get("/readyz"))[0] == 200

        await eventually(ready, 90, every=0.1)
        return self

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await self.process.wait()

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, failure, *_):
        await self.stop(signal.SIGKILL)
        self.check(strict=not failure)

    def check(self, strict=True):
        """Since the last check, it has logged no error, pinged nobody and made Slack fetch nothing."""
        logged, self._checked = self.log.read_text()[self._checked :], len(self.log.read_text())
        effects, self.slack.effects = self.slack.effects, []
        print(logged[-6000:])
        assert not effects and not (strict and not self.may_log_errors and '"level": "error"' in logged)

    def stored(self):
        return b"".join(file.read_bytes() for file in self.folder.glob("firstfive.db*")).decode(errors="replace")

    def memory(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmRSS")) / 1024
