"""firstfive.yaml: who may see and approve what. Policy comes from here, never from Slack, a model or the cluster."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.options import AgentOptions, LongSeconds, Options, Seconds, explain

_LARGEST = 2**20


def _shaped(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {what}")
        return value

    return AfterValidator(check)


_Upper = Annotated[str, AfterValidator(lambda text: text.strip().upper())]
_Lower = Annotated[str, AfterValidator(lambda text: text.strip().lower())]
ChannelId = Annotated[
    _Upper, _shaped(r"[CG][A-Z0-9]*\d[A-Z0-9]*", "a channel id such as C0123456789 (see the channel's details)")
]
UserId = Annotated[
    _Upper, _shaped(r"[UW][A-Z0-9]*\d[A-Z0-9]*", "a member id such as U0123456789 (profile, Copy member ID)")
]
GroupId = Annotated[_Upper, _shaped(r"S[A-Z0-9]*\d[A-Z0-9]*", "a user group id such as S0123456789")]
Pattern = Annotated[
    _Lower, _shaped(r"[a-z0-9*-]{1,63}", 'a namespace or a pattern such as "shop-*" (use plain quotes)')
]
Namespaces = Annotated[list[Pattern], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Grant(Options):
    namespaces: Namespaces = []
    cluster_wide: bool = False
    clusters: list[str] = []

    @property
    def scope(self) -> Scope:
        return Scope(tuple(self.namespaces), self.cluster_wide)


class Channel(_Grant):
    """Its first cluster is its default; with none listed it has only the first cluster of the file."""

    allow_external: bool = False


class Approvers(_Grant):
    users: list[UserId] = []
    groups: list[GroupId] = []


class Cluster(Options):
    kubeconfig: str | None = None
    context: str | None = None
    write_kubeconfig: str | None = None
    write_context: str | None = None
    write_as: str | None = None
    approver_extra: bool = True  # with writeAs; it needs a cluster role
    prometheus: Annotated[str, _shaped(r"https?://\S+", "a URL such as http://prometheus:9090")] | None = None
    target_version: Annotated[str, _shaped(r"v?1\.\d+(\.\d+)?", 'a version such as "1.34", in quotes')] | None = None


class Changes(Options):
    read_only: bool = False
    self_approval: bool = True
    require_kubernetes_access: bool = False
    protected_namespaces: Namespaces = []  # besides kube-system and our own
    expire_after: LongSeconds = 900
    stable_for: Seconds = 60
    give_up_after: LongSeconds = 600
    watch_for_revert: LongSeconds = 900
    undo_for: LongSeconds = 86400


class Watch(Options):
    channel: ChannelId
    namespaces: Annotated[Namespaces, Field(min_length=1)]
    clusters: list[str] = []


class Operator(Options):
    channel: ChannelId
    patrol_every: LongSeconds = 900
    cves_every: LongSeconds = 6 * 3600
    certificates_within: LongSeconds = 7 * 86400
    least_free_percent: Annotated[float, Field(ge=0, le=100)] = 10


class Alerts(Options):
    must_last: Seconds = 120
    resolve_after: Seconds = 120
    reopen_within: LongSeconds = 1800
    follow_rollouts: LongSeconds = 1800
    snooze_for: LongSeconds = 3600
    slos_every: LongSeconds = 300
    model_wakes_per_hour: Annotated[int, Field(ge=0)] = 6  # for each role


class Slo(Options):
    name: Annotated[str, _shaped(r"[\w.-]{1,63}", "a name of letters, digits and dashes")]
    namespace: Annotated[_Lower, _shaped(r"[a-z0-9-]{1,63}", "a namespace")]
    workload: str = ""
    cluster: str = ""
    objective: Annotated[float, Field(gt=1, lt=100)]  # in percent
    error_ratio: Annotated[str, _shaped(r"(?s).*\$window.*", "a query with $window as its range")]
    windows: Annotated[list[tuple[LongSeconds, LongSeconds]], Field(min_length=1)] = [(3600, 300), (21600, 1800)]
    burn_rate: Annotated[float, Field(gt=0)] = 2


class Limits(Options):
    message_characters: Annotated[int, Field(gt=0)] = 12_000
    mentions_per_minute: Annotated[int, Field(gt=0)] = 30
    queue_depth: Annotated[int, Field(gt=0)] = 1000


class Settings(AgentOptions):
    channels: dict[ChannelId, Channel] = {}
    approvers: list[Approvers] = []
    clusters: dict[Annotated[str, _shaped(r"[\w.:/@-]{1,200}", "a cluster name")], Cluster] = {}
    changes: Changes = Changes()
    limits: Limits = Limits()
    retention: Annotated[Seconds, Field(ge=2 * 86400)] = 90 * 86400
    watch: list[Watch] = []
    operator: Operator | None = None
    alerts: Alerts = Alerts()
    slos: list[Slo] = []

    @model_validator(mode="after")
    def _clusters_exist(self) -> Self:
        for grant in (*self.channels.values(), *self.approvers):
            if unknown := set(grant.clusters) - set(self.clusters):
                raise ValueError(f"cluster {unknown.pop()!r} is used but not listed under clusters")
        for name in [
            *(name for watch in self.watch for name in watch.clusters),
            *(slo.cluster for slo in self.slos if slo.cluster),
        ]:
            if name not in self.clusters:
                raise ValueError(f"cluster {name!r} is used but not listed under clusters")
        for channel in [each.channel for each in self.watch] + ([self.operator.channel] if self.operator else []):
            if channel not in self.channels:
                raise ValueError(f"alerts go to {channel}, so it must be listed under channels")
        for watch in self.watch:
            if outside := [each for each in watch.namespaces if not self.channels[watch.channel].scope.allows(each)]:
                raise ValueError(f"watch sends {outside[0]} to {watch.channel}, whose namespaces do not include it")
        if self.operator and not self.channels[self.operator.channel].cluster_wide:
            raise ValueError(f"the operator's channel {self.operator.channel} needs clusterWide: true")
        if len(self.clusters) > 1 and not all(grant.clusters for grant in self.approvers):
            raise ValueError("with several clusters, each entry under approvers must list its clusters")
        return self

    def with_default_cluster(self, name: str) -> Self:
        """Writes out the cluster that is meant wherever the file names none."""
        channels = {
            key: each.model_copy(update={"clusters": each.clusters or [name]}) for key, each in self.channels.items()
        }
        watch = [
            each.model_copy(update={"clusters": each.clusters or channels[each.channel].clusters})
            for each in self.watch
        ]
        slos = [each.model_copy(update={"cluster": each.cluster or name}) for each in self.slos]
        return self.model_copy(update={"channels": channels, "watch": watch, "slos": slos})

    def watches(self, cluster: str) -> list[Watch]:
        return [
            each for each in self.watch if cluster in each.clusters and cluster in self.channels[each.channel].clusters
        ]

    def alert_channels(self, cluster: str, namespace: str) -> list[str]:
        """The teams that watch a namespace. What has no namespace goes to the operator."""
        if namespace:
            return list(
                dict.fromkeys(
                    each.channel for each in self.watches(cluster) if Scope(tuple(each.namespaces)).allows(namespace)
                )
            )
        return (
            [self.operator.channel]
            if self.operator and cluster in self.channels[self.operator.channel].clusters
            else []
        )


class _NoRepeats(yaml.SafeLoader):
    """YAML lets a repeated key silently win, which here could change who sees what."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value).lower() in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value).lower())
        return super().construct_mapping(node, deep)


def load(path: Path) -> Settings:
    try:
        if path.stat().st_size > _LARGEST:
            raise Refusal(f"{path} is larger than 1 MiB. Is it the right file?")
        document = yaml.load(path.read_bytes(), _NoRepeats)
        return Settings.model_validate(document or {}, context={"folder": path.resolve().parent})
    except OSError as error:
        raise Refusal(
            f"Cannot read {path}: {error.strerror}. Create it as docs/setup.md shows, or pass --config."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        step = "Check the quotes, and that no tab or non-breaking space stands for a plain one."
        raise Refusal(f"{path}, line {line}: {error.problem}. {step}") from None
    except (yaml.YAMLError, RecursionError):
        raise Refusal(f"{path} is not YAML text. Save it as UTF-8.") from None
    except ValidationError as error:
        raise Refusal(f"{path}: {explain(error)}. See docs/configuration.md.") from None
