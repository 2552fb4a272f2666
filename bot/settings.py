"""firstfive.yaml: who may see and approve what. Policy comes from here, never from Slack, a model or the cluster."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.options import AgentOptions, Options, Seconds, explain

_LARGEST = 2**20


def _shaped(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {what}")
        return value

    return AfterValidator(check)


_Upper = Annotated[str, AfterValidator(lambda text: text.strip().upper())]
_Lower = Annotated[str, AfterValidator(lambda text: text.strip().lower())]
ChannelId = Annotated[_Upper, _shaped(r"[CG][A-Z0-9]*\d[A-Z0-9]*", "a channel id such as C0123456789 (see the channel's details)")]
UserId = Annotated[_Upper, _shaped(r"[UW][A-Z0-9]*\d[A-Z0-9]*", "a member id such as U0123456789 (profile, Copy member ID)")]
GroupId = Annotated[_Upper, _shaped(r"S[A-Z0-9]*\d[A-Z0-9]*", "a user group id such as S0123456789")]
Pattern = Annotated[_Lower, _shaped(r"[a-z0-9*-]{1,63}", 'a namespace or a pattern such as "shop-*" (use plain quotes)')]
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


class Changes(Options):
    read_only: bool = False
    self_approval: bool = True
    require_kubernetes_access: bool = False
    protected_namespaces: Namespaces = ["kube-system"]
    expire_after: Seconds = 900
    stable_for: Seconds = 60
    give_up_after: Seconds = 600
    watch_for_revert: Seconds = 900
    undo_for: Seconds = 86400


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

    @model_validator(mode="after")
    def _clusters_exist(self) -> Self:
        for grant in (*self.channels.values(), *self.approvers):
            if unknown := set(grant.clusters) - set(self.clusters):
                raise ValueError(f"cluster {unknown.pop()!r} is used but not listed under clusters")
        if len(self.clusters) > 1 and not all(grant.clusters for grant in self.approvers):
            raise ValueError("with several clusters, each entry under approvers must list its clusters")
        return self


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
        raise Refusal(f"Cannot read {path}: {error.strerror}. Create it as docs/setup.md shows, or pass --config.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{path}, line {line}: {error.problem}. Check the quotes, and indent with spaces.") from None
    except (yaml.YAMLError, RecursionError):
        raise Refusal(f"{path} is not YAML text. Save it as UTF-8.") from None
    except ValidationError as error:
        raise Refusal(f"{path}: {explain(error)}. See docs/configuration.md.") from None
