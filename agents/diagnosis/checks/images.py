"""Why an image is not on the node."""

import re

from agents.cluster.objects import dig
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import Finding, listed, quoted

_PULLING = ("ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed")
# Code, what the runtime says, what it means, and whether the registry is at fault rather than the reference.
_REASONS = [
    ("ImageRateLimited", r"toomanyrequests|\b429\b|rate limit", "registry {registry} is rate-limiting pulls", True),
    ("ImageWrongPlatform", r"no match(ing manifest)? for", "it has no build for the node's platform", False),
    ("RegistryCertificate", r"x509|tls:|HTTP response to HTTPS", "TLS to registry {registry} fails", True),
    ("NodeDiskFull", r"no space left", "the node's disk is full", True),
    (
        "RegistryUnreachable",
        r"no such host|lookup ",
        "registry {registry} is unreachable, as its DNS lookup fails",
        True,
    ),
    ("RegistryUnreachable", r"dial tcp|timeout|deadline|\b50[234] ", "registry {registry} is unreachable", True),
    (
        "ImagePullDenied",
        r"unauthorized|denied|\b40[13] |authoriz|credentials",
        "registry {registry} refuses access",
        False,
    ),
    ("ImageNotFound", r"not ?found|manifest unknown", "that image or tag does not exist in the registry", False),
]


def _registry(image: str) -> str:
    first, slash, _ = image.partition("/")
    return first if slash and re.search(r"[.:]|^localhost$", first) else "docker.io"


def check(suspect: Suspect) -> Finding | None:
    for container, state in suspect.waiting("InvalidImageName"):
        cause = f"{suspect.called(container)} has an invalid image name, {container['image']}: "
        return suspect.finding("ImageNameInvalid", cause + f"{quoted(state.get('message', ''))}.", fields=("image",))
    for container, state in suspect.waiting("ErrImageNeverPull"):
        cause = (
            f"{suspect.called(container)} cannot start: image {container['image']} is not present on the node, "
            "and imagePullPolicy is Never."
        )
        return suspect.finding("ImageNeverPulled", cause, state.get("message", ""), fields=("image", "imagePullPolicy"))
    for container, state in suspect.waiting(*_PULLING):
        image, registry = container["image"], _registry(container["image"])
        told = [*suspect.said("Failed", container=container), state.get("message", "")]
        message = next((each for each in told if "ailed to pull" in each), told[-1])
        # The image's own name must not be mistaken for the runtime's words.
        words = message.replace(image, "")
        code, _, meaning, shared = next(
            (reason for reason in _REASONS if re.search(reason[1], words, re.I)), ("ImagePullFailed", "", "", False)
        )
        cause = (
            f"{suspect.called(container)} cannot pull {image}: {meaning.format(registry=registry) or quoted(message)}."
        )
        secrets = [each.get("name") for each in dig(suspect.pod, "spec.imagePullSecrets", [])]
        if suspect.said("FailedToRetrieveImagePullSecret"):
            cause += f" Its image pull secret {listed(secrets)} is missing."
        elif code == "ImagePullDenied":
            cause += (
                f" Check the name, and the pull secret {listed(secrets)}." if secrets else " It has no pull secret."
            )
        return suspect.finding(
            code,
            cause,
            message,
            fields=("image", "imagePullSecrets", "imagePullPolicy"),
            root=f"registry {registry}" if shared else f"image {image}",
            infrastructure=shared,
        )
    return None
