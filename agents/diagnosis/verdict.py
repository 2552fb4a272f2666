"""Puts it together: find the subject, walk the graph, rank the findings and say the verdict."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, annotations_of, condition, dig, name_of, ref_of
from agents.cluster.reader import Reader
from agents.cluster.readiness import MOST_PODS, pods_query, readiness, ready_pods, wanted_pods
from agents.diagnosis import survey, targets
from agents.diagnosis.checks import crashes, policies
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import SEVERITIES, Finding, count, listed, shorten
from agents.diagnosis.graph import Walk
from agents.diagnosis.targets import Subject
from agents.remedies import Remedy, described

VERDICT_LIMIT = 400
_RUNS_PODS = (*ROLLOUT_KINDS, "Pod")


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    healthy: bool | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    unchecked: dict[str, str] = field(default_factory=dict)
    about: list[Ref] = field(default_factory=list)
    choices: list[Ref] = field(default_factory=list)
    surveyed: bool = False
    guessed: str = ""
    namespaces_read: frozenset[str] = frozenset()
    is_down: bool = False  # a workload that was asked about has no ready pod
    specs: str = ""  # a digest that changes when someone edits what was asked about, the culprit or their config

    @property
    def remedy(self) -> Remedy | None:
        """Offered only for the one fault that the verdict is about."""
        alone = self.findings and not (self.surveyed and (len(self.findings) > 1 or self.findings[0].also))
        return self.findings[0].remedy if alone else None

    def without_remedy(self) -> "Diagnosis":
        return replace(self, findings=[replace(each, remedy=None) for each in self.findings])

    def brief(self) -> str:
        """For a model, which pays by the byte."""
        lines = [f"Verdict: {self.verdict}", f"About: {listed(self.about)}"]
        for each in self.findings[:5]:
            lines.append(f"- {each.code} on {each.object}" + f": {each.cause}" * (each.cause not in self.verdict))
            lines += [
                f"  {shorten(line, 300)}" for line in (*each.changed, *each.evidence)[:8] if each is self.findings[0]
            ]
        lines += [f"Note: {each.cause}" for each in self.notes[:3] if each.cause not in self.verdict]
        lines += [f"Could not check {what}: {shorten(why, 120)}" for what, why in list(self.unchecked.items())[:4]]
        lines += [f"Already offered for approval: {self.remedy.title}"] if self.remedy else []
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "healthy": self.healthy,
            "findings": [
                {
                    "code": each.code,
                    "severity": each.severity,
                    "object": str(each.object),
                    "cause": each.cause,
                    "evidence": list(each.evidence),
                    "changed": list(each.changed),
                    "command": each.shown_by,
                    "also": list(map(str, each.also)),
                }
                for each in self.findings
            ],
            "notes": [*filter(None, [self.guessed]), *(each.cause for each in self.notes)],
            "unchecked": [{"what": what, "why": why} for what, why in self.unchecked.items()],
            "remedy": self.remedy and described(self.remedy),
        }


def _grouped(findings: list[Finding], *, by_root: bool) -> list[Finding]:
    """Worst first, with each cause once."""
    groups: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda each: SEVERITIES.index(each.severity)):
        key = (by_root and finding.root) or (finding.code, finding.object)
        first = groups.setdefault(key, finding)
        if finding.object not in (first.object, *first.also):
            groups[key] = replace(first, also=(*first.also, finding.object))
    # A dependency's own finding and its dependants' are one incident.
    unique = {(each.code, each.object): each for each in reversed(groups.values())}
    ranked = [each for each in groups.values() if unique[each.code, each.object] is each]
    return sorted(ranked, key=lambda each: (SEVERITIES.index(each.severity), -len(each.also)))


def _state(obj: Obj) -> str:
    kind, name = obj["kind"], name_of(obj)
    if kind in ROLLOUT_KINDS:
        return f"{name} is healthy: {readiness(obj).detail}"
    if kind == "Job":
        return f"Job {name} completed successfully" if condition(obj, "Complete", "True") else f"Job {name} is running"
    if kind == "Pod":
        return f"Pod {name} " + ("completed successfully" if dig(obj, "status.phase") == "Succeeded" else "is healthy")
    return f"{kind} {name} is healthy"


def _between(walk: Walk, objects: list[Obj]) -> Finding | None:
    """Two things named in one question are taken as client and server, in that order."""
    ends: dict[str, Obj] = {}
    ports: set[int | str] = set()
    for obj in objects:
        for workload in walk.behind(obj)[:1] if obj["kind"] == "Service" else [obj] * (obj["kind"] in _RUNS_PODS):
            ends.setdefault(name_of(obj), workload)
            ports = walk.served_ports(obj, workload) if obj["kind"] == "Service" else policies.ports_of(workload)
    if len(ends) != 2:
        return None
    client, server = ends.values()
    return policies.between(walk.evidence, client, server, ports)


def _is_down(evidence: Evidence, obj: Obj) -> bool:
    if obj["kind"] not in ROLLOUT_KINDS:
        return False
    pods = evidence.found(pods_query(obj))
    is_serving = any(crashes.is_serving(Suspect(evidence, pod, ref_of(obj))) for pod in pods)
    return not ready_pods(obj) or (pods.known and len(pods) < MOST_PODS and not is_serving)


def _edit_mark(obj: Obj) -> object:
    """What changes when a person edits the object, and not when an autoscaler resizes it."""
    if obj["kind"] in ("ConfigMap", "Service"):  # these have no generation
        return dig(obj, "metadata.resourceVersion")
    if obj["kind"] in ("Deployment", "StatefulSet") and wanted_pods(obj):
        return annotations_of(obj).get("deployment.kubernetes.io/revision") or dig(obj, "status.updateRevision")
    return dig(obj, "metadata.generation")


def _digest_of_specs(evidence: Evidence, refs: set[Ref]) -> str:
    relevant = [obj for obj in evidence.objects_read() if obj["kind"] == "ConfigMap" or ref_of(obj) in refs]
    marks = {f"{obj['metadata']['uid']} {_edit_mark(obj)}" for obj in relevant}
    return hashlib.sha256(repr(sorted(marks)).encode()).hexdigest()[:16]


def _sentences(first: str, more: Sequence[str]) -> str:
    for sentence in more:
        if len(first) + len(sentence) < VERDICT_LIMIT or len(first) < 120:
            first += f" {sentence}"
    return shorten(first, VERDICT_LIMIT)


def judge(evidence: Evidence, subject: Subject) -> Diagnosis:
    if subject.choices:
        names = listed((f"{ref.namespace}/{ref.name}" for ref in subject.choices), 6)
        return Diagnosis(
            shorten(f"Several fit: {names}. Which one do you mean?", VERDICT_LIMIT), choices=subject.choices
        )
    if subject.problem:
        return Diagnosis(shorten(subject.problem, VERDICT_LIMIT), unchecked=dict(evidence.unchecked))
    walk, surveyed = Walk(evidence), not subject.objects
    if not surveyed:
        evidence.unchecked.clear()  # what could not be searched for a name no longer matters
    objects = survey.suspects(evidence, subject.namespace) if surveyed else subject.objects
    found: list[Finding | None] = []
    for obj in objects:
        owner = walk.owner(obj) if obj["kind"] == "Pod" else obj
        own = walk.examine(obj, subject.url)
        # A pod's workload knows what changed, but only tells the pod's story if it has the same fault.
        whole = walk.examine(owner) if owner is not obj else []
        found += (
            whole if {each.code for each in own if each.is_fault} <= {each.code for each in whole} and whole else own
        )
        if obj["kind"] in _RUNS_PODS and (subject.namespace or not surveyed):
            found += walk.surroundings(owner)
    found.append(None if surveyed else _between(walk, objects))
    ranked = _grouped(list(filter(None, found)), by_root=surveyed)
    findings = [each for each in ranked if each.is_fault and not (surveyed and each.severity == "idle")]
    notes = [each for each in ranked if each not in findings]
    unchecked, place = dict(evidence.unchecked), subject.namespace or "the namespaces I can see"
    if not subject.namespace and "*" in evidence.scope.namespaces:
        place = "the cluster"
    lead = f"Nothing in {place} is named “{shorten(subject.unknown, 40)}”. " if subject.unknown else ""
    starting = [each for each in notes if each.severity == "starting"]
    healthy: bool | None = None
    if findings:
        healthy, more = False, [each.cause for each in findings[1:2]]
        if surveyed and (len(findings) > 1 or not subject.namespace):
            lead += (
                f"{'At least ' * bool(unchecked)}{count(len(findings), 'fault')} in {place}. "
                f"Worst, in {findings[0].object.namespace or 'a node'}: "
            )
        verdict = _sentences(lead + findings[0].cause, [] if surveyed or len(findings[0].cause) > 200 else more)
        if subject.unknown:
            healthy = None
    elif starting and not all(
        obj["kind"] in ROLLOUT_KINDS and ready_pods(obj)
        for obj in objects
        if ref_of(obj) in {each.object for each in starting} or not surveyed
    ):
        verdict = _sentences(f"{lead}{starting[0].cause} It may only be starting.", [each.cause for each in notes[1:]])
    elif suspicions := [each for each in notes if each.suspected]:
        opening = f"{lead}I saw nothing fail, but cannot call it healthy. {suspicions[0].cause}"
        verdict = _sentences(opening, ["If they do not listen there too, that is the fault."])
    elif unchecked:
        opening = f"{lead}I found no fault, but cannot call it healthy: I could not check {listed(unchecked, 2)}."
        verdict = _sentences(shorten(opening, 260), [each.cause for each in notes])
    else:
        healthy = None if subject.unknown else True
        if surveyed:
            opening = (
                f"{lead}Everything in {place} looks healthy."
                if objects or not subject.namespace
                else f"{lead}Nothing runs in {place}."
            )
        else:
            states = {name_of(obj): _state(obj) for obj in reversed(objects)}
            opening = "No fault so far." if starting else ". ".join(reversed(states.values())) + "."
        if any(each.code in ("LogErrors", "ConfigNotLoaded") for each in notes):
            opening = opening.replace(" is healthy", " is up")
        verdict = _sentences(opening, [each.cause for each in notes])
    about = (
        [Ref("Namespace", "", subject.namespace)] * bool(subject.namespace) if surveyed else list(map(ref_of, objects))
    )
    return Diagnosis(
        verdict,
        healthy,
        findings,
        notes,
        unchecked,
        about,
        surveyed=surveyed,
        guessed=subject.guessed,
        namespaces_read=evidence.namespaces_read(),
        is_down=not surveyed and any(_is_down(evidence, obj) for obj in objects),
        specs=_digest_of_specs(evidence, {*about, *(each.object for each in findings[:1])}) if findings else "",
    )


class Inquiry:
    """One question's two steps, apart so that a caller can stop after learning what it is about."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.evidence = Evidence(reader.scope)

    async def find(self, question: str, earlier: Sequence[Ref] = (), home: str = "") -> Subject:
        return await gather(
            self._reader, self.evidence, lambda evidence: targets.find(evidence, question, earlier, home)
        )

    async def about(self, refs: Sequence[Ref]) -> Subject:
        return await gather(self._reader, self.evidence, lambda evidence: targets.about(evidence, refs))

    async def judge(self, subject: Subject) -> Diagnosis:
        if subject.problem:
            return judge(self.evidence, subject)
        return await gather(self._reader, self.evidence, lambda evidence: judge(evidence, subject))


async def diagnose(reader: Reader, question: str, earlier: Sequence[Ref] = (), home: str = "") -> Diagnosis:
    inquiry = Inquiry(reader)
    return await inquiry.judge(await inquiry.find(question, earlier, home))


async def diagnose_objects(reader: Reader, refs: Sequence[Ref]) -> Diagnosis:
    inquiry = Inquiry(reader)
    return await inquiry.judge(await inquiry.about(refs))
