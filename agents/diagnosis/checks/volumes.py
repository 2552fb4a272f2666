"""Why a claim has no volume, or will not go away."""

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.objects import Obj, condition, dig, is_deleting, labels_of, name_of, namespace_of, ref_of
from agents.cluster.selectors import selector_text, selects
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, Severity, listed, quoted


def claims_of(pod: Obj) -> list[str]:
    return [
        dig(volume, "persistentVolumeClaim.claimName") or f"{dig(pod, 'metadata.name', '')}-{volume['name']}"
        for volume in dig(pod, "spec.volumes", [])
        if "persistentVolumeClaim" in volume or "ephemeral" in volume
    ]


def _misfit(claim: Obj, volume: Obj) -> str:
    asked, offered = claim["spec"], volume["spec"]
    size, capacity = dig(asked, "resources.requests.storage"), dig(offered, "capacity.storage")
    if offered.get("claimRef") and dig(offered, "claimRef.uid") != claim["metadata"]["uid"]:
        return f"is {dig(volume, 'status.phase')} and reserved for another claim (claimRef)"
    if offered.get("storageClassName", "") != asked.get("storageClassName", ""):
        return f"has storage class {offered.get('storageClassName') or 'none'}"
    if parse_quantity(capacity) < parse_quantity(size):
        return f"holds only {capacity} of the {size} requested"
    if not set(asked["accessModes"]) <= set(offered["accessModes"]):
        return f"offers access mode {listed(offered['accessModes'])}, not {listed(asked['accessModes'])}"
    if asked.get("volumeMode") != offered.get("volumeMode"):
        return f"has volumeMode {offered.get('volumeMode')}"
    if not selects(asked.get("selector", {}), labels_of(volume)):
        return f"does not match the selector {selector_text(asked['selector'])}"
    return ""


def _static(evidence: Evidence, claim: Obj) -> str:
    """Why none of the volumes made by hand will do."""
    wanted, storage_class = dig(claim, "spec.volumeName"), dig(claim, "spec.storageClassName", "")
    if wanted and evidence.absent("PersistentVolume", "", wanted):
        return f"the PersistentVolume it names, {wanted}, does not exist"
    volumes = (
        evidence.named("PersistentVolume", "", wanted)
        if wanted
        else [
            volume
            for volume in evidence.select("PersistentVolume")
            if dig(volume, "spec.storageClassName", "") == storage_class and dig(volume, "status.phase") != "Bound"
        ]
    )
    misfits = [f"PersistentVolume {name_of(volume)} {why}" for volume in volumes if (why := _misfit(claim, volume))]
    return listed(misfits, 2) if len(misfits) == len(volumes) else ""


def check(evidence: Evidence, claim: Obj) -> Finding | None:
    name, phase = name_of(claim), dig(claim, "status.phase")

    def finding(code: str, why: str, severity: Severity = "critical", root: str = "") -> Finding:
        told = tuple(event["message"] for event in evidence.events(claim)[:1])
        return Finding(code, ref_of(claim), f"PersistentVolumeClaim {name} {why}.", told, severity, root=root)

    if is_deleting(claim):
        users = [name_of(pod) for pod in evidence.select("Pod", namespace_of(claim)) if name in claims_of(pod)]
        why = f"is terminating, held by finalizer {listed(dig(claim, 'metadata.finalizers', []))}"
        return finding("ClaimTerminating", why + (f" while pod {listed(users)} still uses it" if users else ""))
    if phase == "Lost":
        return finding("VolumeLost", f"has lost its PersistentVolume {dig(claim, 'spec.volumeName')}")
    if phase == "Bound":
        for kind in ("ControllerResizeError", "NodeResizeError", "FileSystemResizePending", "Resizing"):
            if resize := condition(claim, kind, "True"):
                return finding("ResizePending", f"is not resized yet ({kind}): {resize.get('message', '')}", "warning")
        return None
    if misfit := _static(evidence, claim):
        return finding("NoVolumeFits", f"is unbound: {misfit}")
    spare = [
        f" (PersistentVolume {name_of(volume)} would fit, but has storage class {other or 'none'})"
        for volume in evidence.select("PersistentVolume")
        if (other := dig(volume, "spec.storageClassName", "")) != dig(claim, "spec.storageClassName", "")
        and not _misfit(claim | {"spec": claim["spec"] | {"storageClassName": other}}, volume)
    ]
    if not (class_name := dig(claim, "spec.storageClassName")):
        why = "is unbound: it names no storage class, no default StorageClass applies, and no PersistentVolume fits"
        return finding("NoStorageClass", why + "".join(spare[:1]))
    if evidence.absent("StorageClass", "", class_name):
        have = listed(evidence.names("StorageClass")) or "none"
        why = f"asks for StorageClass {class_name}, which does not exist (the cluster has {have})"
        return finding("StorageClassMissing", why + "".join(spare[:1]), root=f"StorageClass {class_name}")
    for event in evidence.events(claim, "ProvisioningFailed"):
        return finding("ProvisioningFailed", f"cannot be provisioned: {quoted(event['message'])}")
    storage_class = evidence.get("StorageClass", "", class_name) or {}
    provisioner = storage_class.get("provisioner", "")
    if provisioner == "kubernetes.io/no-provisioner":
        return finding("NoVolumeFits", f"is unbound: StorageClass {class_name} has no provisioner, and no volume fits")
    if storage_class.get("volumeBindingMode") == "WaitForFirstConsumer" and not evidence.events(
        claim, "ExternalProvisioning"
    ):
        return finding(
            "WaitingForConsumer", "is bound only once a pod that uses it is scheduled (WaitForFirstConsumer)", "idle"
        )
    why = (
        f"is waiting for provisioner {provisioner} of StorageClass {class_name} to create a volume; check that it runs"
    )
    return finding("ProvisionerSilent", why, "critical" if evidence.age(claim) > 60 else "starting", provisioner)


def unbound(volume: Obj) -> Finding | None:
    if (phase := dig(volume, "status.phase")) not in ("Released", "Failed"):
        return None
    cause = (
        f"PersistentVolume {name_of(volume)} is {phase}: "
        "its claim is gone, and its claimRef keeps others from binding it."
    )
    return Finding(
        "VolumeReleased", ref_of(volume), cause, tuple(filter(None, [dig(volume, "status.message")])), "warning"
    )
