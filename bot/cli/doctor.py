"""`firstfive doctor`: tries each part of a set-up, and says how to fix what is wrong. It changes nothing."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from agents.cluster.kinds import KINDS, WORKLOAD_KINDS
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.diagnosis.findings import count, listed
from agents.errors import Refusal
from agents.team.choice import chosen_models
from agents.tools.metrics import require_confined, series
from agents.tools.runbooks import Runbooks
from bot import settings as config
from bot.changes.access import may
from bot.cli.ask import quiet_libraries
from bot.cli.terminal import show
from bot.cli.wiring import Tokens
from bot.clusters import Cluster, Clusters
from bot.incidents import notes
from bot.messages import Bold, Text
from bot.settings import Settings
from bot.slack.api import Api
from bot.slack.directory import Directory
from bot.slack.manifest import EMAIL_SCOPE, SCOPES
from bot.store.database import Database
from bot.watch.patrol import ADD_ONS, installed

_NEEDED = (
    "Pod",
    "Event",
    "Service",
    "ConfigMap",
    "ReplicaSet",
    "Ingress",
    "NetworkPolicy",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    *WORKLOAD_KINDS,
)
_MOST_NAMESPACES = 20


class Report:
    def __init__(self) -> None:
        self.problems, self._topic = 0, ""

    @contextmanager
    def on(self, topic: str) -> Iterator[None]:
        """A refusal inside is this topic's problem, and the checks go on."""
        self._topic = topic
        try:
            yield
        except Refusal as refusal:
            self.problems += 1
            self._say("✗", str(refusal))

    def _say(self, mark: str, text: str) -> None:
        show(Text(f"{mark} ", Bold(self._topic), f": {text}"))

    def good(self, text: str) -> None:
        self._say("✓", text)

    def note(self, text: str) -> None:
        self._say("!", text)


async def _slack(report: Report, settings: Settings) -> None:
    tokens = Tokens.from_environment()
    async with aclosing(Api(tokens.bot)) as api:
        directory = Directory(api)
        have = (await directory.introduce()).headers.get("x-oauth-scopes", "").replace(" ", "").split(",")
        report.good(f"signed in to {directory.me['team']} as @{directory.me['user']}")
        with report.on("Scopes"):
            if missing := [
                each
                for each in (*SCOPES, *[EMAIL_SCOPE] * settings.changes.require_kubernetes_access)
                if each not in have
            ]:
                raise Refusal(
                    f"the app lacks {listed(missing, 12)}. "
                    f"Update it from `firstfive manifest{' --email' * (EMAIL_SCOPE in missing)}` and reinstall it."
                )
            report.good("all granted")
        with report.on("Delivery"):
            if tokens.app:
                await api.call("apps.connections.open", app_token=tokens.app, patience=5)
            report.good("Socket Mode" if tokens.app else "signed HTTP; Slack must be able to reach /slack/events")
        for channel_id, channel in settings.channels.items():
            with report.on(f"Channel {channel_id}"):
                found = await directory.channel(channel_id)
                if not found.get("is_member"):
                    raise Refusal(f"I am not in #{found['name']}. Type /invite @{directory.me['user']} there.")
                if await directory.is_shared(channel_id) and not channel.allow_external:
                    raise Refusal(
                        f"#{found['name']} is shared with another organisation, so it gets no answers. "
                        "Set allowExternal: true if that is meant."
                    )
                report.good(f"#{found['name']} sees {channel.scope}")
        for grant in settings.approvers:
            for user in grant.users:
                with report.on(f"Approver {user}"):
                    report.good(f"{await directory.member(user)} may approve in {grant.scope}")
            for group in grant.groups:
                with report.on(f"Approver group {group}"):
                    await directory.members_of(group)
                    report.good(f"its members may approve in {grant.scope}")


async def _namespace(report: Report, settings: Settings, cluster: Cluster, namespace: str) -> None:
    reads = {KINDS[kind].plural: may(cluster, "list", KINDS[kind], namespace) for kind in _NEEDED}
    reads["pods/log"] = may(cluster, "get", KINDS["Pod"], namespace, subresource="log")
    if denied := [
        what for what, allowed in zip(reads, await asyncio.gather(*reads.values()), strict=True) if not allowed
    ]:
        raise Refusal(
            f"I cannot read {listed(denied, 6)}. Add it to rbac.namespaces in the Helm values, or grant get, list "
            "and watch."
        )
    writes = not settings.changes.read_only and await may(
        cluster, "patch", KINDS["Deployment"], namespace, as_writer=True
    )
    approved = any(
        grant.scope.allows(namespace)
        and (grant.users or grant.groups)
        and cluster.name in (grant.clusters or [cluster.name])
        for grant in settings.approvers
    )
    if writes and not approved:
        raise Refusal("nobody may approve changes here. Add it to an entry under approvers.")
    if writes:
        report.good("I can read it, and apply approved changes")
    else:
        how = "Set changes.readOnly to false" if settings.changes.read_only else "Add it to writes.namespaces"
        report.note(f"read-only, so fixes are shown as kubectl commands. {how} for an Approve button.")


async def _cluster(report: Report, settings: Settings, cluster: Cluster) -> None:
    patterns = [
        name
        for channel in settings.channels.values()
        if cluster.name in channel.clusters
        for name in channel.namespaces
    ]
    reader = Reader(cluster.reads, Scope(tuple(patterns)))
    report.good(f"Kubernetes {await reader.version()}")
    namespaces = await reader.namespaces()
    for pattern in dict.fromkeys(patterns):
        if not any(map(Scope((pattern,)).allows, namespaces)):
            report.note(f"no namespace matches {pattern}. Check its spelling.")
    if len(namespaces) > _MOST_NAMESPACES:
        report.note(f"access is checked in the first {_MOST_NAMESPACES} of {len(namespaces)} namespaces.")
    if settings.alert_channels(cluster.name, ""):
        kinds = await reader.kinds()
        for add_on in (each for each in ADD_ONS if not installed(kinds, each)):
            report.note(f"{add_on} is not installed, so the patrol knows nothing of what it would report.")
    for namespace in namespaces[:_MOST_NAMESPACES]:
        with report.on(f"Namespace {namespace} on {cluster.name}"):
            await _namespace(report, settings, cluster, namespace)
    if url := cluster.options.prometheus:
        with report.on(f"Prometheus of {cluster.name}"):
            await series(url, "vector(1)", Scope())
            report.good("answers")
    for slo in (each for each in settings.slos if each.cluster == cluster.name):
        with report.on(f"SLO {slo.name}"):
            require_confined(slo.error_ratio.replace("$window", "5m"), Scope((slo.namespace,)))
            if not (url and settings.alert_channels(cluster.name, slo.namespace)):
                raise Refusal(f"it needs clusters.{cluster.name}.prometheus, and {slo.namespace} under watch.")
            report.good("its query is valid")


async def _database(report: Report) -> None:
    async with aclosing(Database.from_environment()) as database:
        file = Path(database.url.database or "")
        if database.is_sqlite and not file.exists():
            if not os.access(file.parent, os.W_OK):
                raise Refusal(f"cannot create {file}. Set DATABASE_URL to a file in a folder that can be written.")
            return report.good(f"{file} will be created at the first start")
        try:
            async with database.engine.connect() as connection:
                await connection.execute(select(1))
        except DBAPIError as error:
            raise database.unusable(error) from None
        return report.good(f"{database.url.set(query={})} answers")


async def _models(report: Report, settings: Settings) -> None:
    if not (models := chosen_models(settings)):
        return report.note(
            "none is set, so answers come from the checks alone. Set GOOGLE_API_KEY or FIRSTFIVE_MODEL for one."
        )
    from agents.team.models import ask_once
    from agents.team.roster import build_team

    build_team(models, settings)  # which reads the skills
    for name in dict.fromkeys(models.values()):
        with report.on(f"Model {name}"):
            await ask_once(name, settings.budget, "Reply with OK.")
            report.good("answers")
    for name, options in settings.mcp.items():
        from agents.team.mcp import Server

        with report.on(f"MCP server {name}"):
            offered = await Server(name, options).check()
            if missing := set(options.tools) - set(offered):
                raise Refusal(
                    f"it does not offer {listed(sorted(missing))} as read-only, so that is never used. "
                    "Remove it from tools."
                )
            report.good(f"offers {listed(offered)}")
    return None


async def run(path: Path) -> bool:
    quiet_libraries()
    report, settings = Report(), config.load(path)
    with report.on("Configuration"):
        notes.template(settings.note_template)
        if not settings.channels:
            raise Refusal("no channel is listed, so nobody gets an answer. Mention me in one to learn the line to add.")
        report.good(f"{count(len(settings.channels), 'channel')}, {count(len(settings.approvers), 'approver grant')}")
    with report.on("Slack"):
        await _slack(report, settings)
    with report.on("Database"):
        await _database(report)
    with report.on("Kubernetes"):
        async with aclosing(Clusters(settings)) as clusters:
            for cluster in clusters.all.values():
                with report.on(f"Cluster {cluster.name}"):
                    await _cluster(report, settings.with_default_cluster(clusters.default.name), cluster)
    with report.on("Model"):
        await _models(report, settings)
    if settings.runbooks:
        with report.on("Runbooks"):
            (runbooks := Runbooks(settings.runbooks)).refresh()
            if runbooks.skipped:
                raise Refusal("; ".join(f"{name} is left out: {why}" for name, why in runbooks.skipped.items()))
            report.good("all readable")
    show(
        Text(
            Bold(
                f"\n{count(report.problems, 'problem')} to fix."
                if report.problems
                else "\nReady. Start it with: firstfive serve"
            )
        )
    )
    return not report.problems
