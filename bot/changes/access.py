"""Asks the API server who may do what. These reviews are stored nowhere."""

from agents.cluster.connection import ApiError
from agents.cluster.kinds import Kind
from bot.changes.calls import Call
from bot.clusters import Cluster


async def may(
    cluster: Cluster,
    verb: str,
    kind: Kind,
    namespace: str,
    name: str = "",
    *,
    subresource: str = "",
    user: str = "",
    as_writer: bool = False,
) -> bool:
    """With no `user`, it asks about ourselves."""
    attributes = {
        "verb": verb,
        "group": kind.group,
        "resource": kind.plural,
        "subresource": subresource,
        "namespace": namespace,
        "name": name,
    }
    review = "SubjectAccessReview" if user else "SelfSubjectAccessReview"
    spec = {"resourceAttributes": attributes} | ({"user": user, "groups": ["system:authenticated"]} if user else {})
    call = Call(
        "POST",
        f"/apis/authorization.k8s.io/v1/{review.lower()}s",
        {"apiVersion": "authorization.k8s.io/v1", "kind": review, "spec": spec},
    )
    connection, headers = (
        (cluster.writes, call.headers(cluster)) if as_writer else (cluster.reads, {"Content-Type": "application/json"})
    )
    try:
        async with connection.open(call.path, {"dryRun": "All"}, headers, method=call.method, body=call.body) as reply:
            return bool((await reply.json())["status"]["allowed"])
    except ApiError as error:
        if error.status == 403 and as_writer:  # we may not even become the writer
            return False
        raise
