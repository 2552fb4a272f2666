"""Why a controller may not create its pods: quotas, limit ranges, policies, webhooks and missing references."""

import re

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.objects import Obj, condition, dig, name_of, namespace_of, ref_of
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, quoted

# Code, what the API server says, what that means, and the template fields that can bring it on.
_REFUSALS = [
    (
        "QuotaExceeded",
        r"exceeded quota: (?P<name>[^,]+), requested: (\S+), used: (\S+), limited: (\S+)",
        "ResourceQuota {0} is used up. It allows {3}, {2} is in use, and the next needs {1}",
        ("resources",),
    ),
    (
        "QuotaNeedsResources",
        r"failed quota: (?P<name>[^:]+): must specify (.*)",
        "ResourceQuota {0} requires every container to specify {1}",
        ("resources",),
    ),
    (
        "ServiceAccountMissing",
        r'serviceaccount "(?P<name>\S+)" not found',
        "its service account {0} does not exist",
        ("serviceAccountName",),
    ),
    (
        "PodSecurityViolation",
        r'violates PodSecurity "(\S+)": (.*)',
        "the namespace enforces Pod Security {0}, which forbids {1}",
        ("securityContext", "volumes", "hostNetwork", "hostPID", "hostPort"),
    ),
    (
        "WebhookDown",
        r'failed calling webhook "(?P<name>\S+)": .*?(service "\S+" not found'
        r'|no endpoints available for service "\S+")',
        "admission webhook {0} is down ({1}), and it fails closed",
        (),
    ),
    ("WebhookDown", r'failed calling webhook "(?P<name>\S+)": (.*)', "admission webhook {0} does not answer: {1}", ()),
    ("AdmissionDenied", r'admission webhook "(\S+)" denied the request:? ?(.*)', "webhook {0} denies them: {1}", ("",)),
    (
        "AdmissionDenied",
        r"ValidatingAdmissionPolicy '(\S+)' with binding '\S+' denied request: (.*)",
        "ValidatingAdmissionPolicy {0} denies them: {1}",
        ("",),
    ),
    (
        "PriorityClassMissing",
        r"no PriorityClass with name (?P<name>\S+) was found",
        "its PriorityClass {0} does not exist",
        ("priorityClassName",),
    ),
    (
        "RuntimeClassMissing",
        r'RuntimeClass "(?P<name>\S+)" not found',
        "its RuntimeClass {0} does not exist",
        ("runtimeClassName",),
    ),
    (
        "LimitRangeViolation",
        r"((?:m(?:ax|in)imum \S+ usage|\S+ max limit to request ratio) per .*)",
        "LimitRange {ranges} forbids its resources: {0}",
        ("resources",),
    ),
    (
        "LimitRangeViolation",
        r"resources\.requests: Invalid value: (\S+): (must be less than or equal to .*)",
        "its request of {0} {1}, a default set by LimitRange {ranges}",
        ("resources",),
    ),
    ("NamespaceTerminating", r"namespace (\S+) because it is being terminated", "namespace {0} is being deleted", ()),
]


def check(evidence: Evidence, workload: Obj, creator: Obj) -> Finding | None:
    """`creator` makes the pods: a Deployment's newest ReplicaSet, or else the workload itself."""
    if creator["kind"] == "ReplicaSet":
        message = dig(condition(creator, "ReplicaFailure", "True"), "message", "")
    else:
        events = evidence.events(creator, "FailedCreate", "SuccessfulCreate")
        message = next((event["message"] for event in events if event["reason"] == "FailedCreate"), "")
    if not message:
        return None
    start = f"{name_of(workload)} cannot create {'Jobs' if workload['kind'] == 'CronJob' else 'pods'}"
    command = f"kubectl describe {ref_of(creator).for_kubectl}"
    for code, pattern, meaning, fields in _REFUSALS:
        if match := re.search(pattern, message, re.S):
            ranges = listed(evidence.names("LimitRange", namespace_of(workload))) if "{ranges}" in meaning else ""
            place = "" if code == "WebhookDown" else namespace_of(workload)
            return Finding(
                code,
                ref_of(workload),
                f"{start}: {meaning.format(*match.groups(), ranges=ranges).rstrip('.')}.",
                (message,),
                command=command,
                fields=fields,
                root=f"{code} {place}/{match['name']}" if "name" in match.groupdict() else "",
                infrastructure=code == "WebhookDown",
            )
    cause = f"{start}: {quoted(message, 280)}."
    return Finding("CreateFailed", ref_of(workload), cause, (message,), command=command, fields=("",))


def used_up(quota: Obj) -> Finding | None:
    hard, used = dig(quota, "status.hard", {}), dig(quota, "status.used", {})
    full = [
        f"{name} ({used[name]} of {limit})"
        for name, limit in hard.items()
        if name in used and parse_quantity(used[name]) >= parse_quantity(limit)
    ]
    return (
        Finding(
            "QuotaExceeded",
            ref_of(quota),
            f"ResourceQuota {name_of(quota)} is used up for {listed(full)}.",
            severity="idle",
        )
        if full
        else None
    )
