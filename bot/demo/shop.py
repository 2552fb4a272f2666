"""The demo's broken shop. Apart from an approved plan, this is the only code that writes to a cluster."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from agents.cluster.connection import Connection
from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj
from agents.cluster.readiness import readiness
from agents.errors import Refusal

_SERVE = "echo ok >/tmp/index.html; echo listening on 8080; exec httpd -f -p 8080 -h /tmp"
_HOLD_MEMORY = "mkfifo /tmp/pipe; sleep 99999 </tmp/pipe & sleep 1; exec dd if=/dev/zero of=/tmp/pipe bs=64M"
_NEED_QUEUE = f'[ -n "$QUEUE_NAME" ] || {{ echo "FATAL no queue is configured"; exit 2; }}; {_SERVE}'
_FIRST_START = 180


def _deployment(name: str, image: str, script: str = _SERVE, replicas: int = 1, **container: Any) -> Obj:
    labels = {"app": name}
    app = {
        "name": "app",
        "image": image,
        "command": ["sh", "-c", script],
        "ports": [{"containerPort": 8080}],
    } | container
    template = {"metadata": {"labels": labels}, "spec": {"terminationGracePeriodSeconds": 1, "containers": [app]}}
    return {
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def _service(name: str, app: str) -> Obj:
    return {
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 8080}]},
    }


async def _send(connection: Connection, method: str, path: str, body: Any = None) -> None:
    kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
    async with connection.open(
        path, {"fieldManager": "deploy-pipeline"}, {"Content-Type": kind}, method=method, body=body
    ):
        pass


async def _stock(connection: Connection, namespace: str, image: str) -> None:
    goods = [
        _deployment("checkout", image, replicas=2),
        _deployment("cart", image, _HOLD_MEMORY, resources={"limits": {"memory": "256Mi"}}),
        _deployment("orders", image, _NEED_QUEUE, env=[{"name": "QUEUE_NAME", "value": "orders"}]),
        _deployment("payments", image),
        _deployment("catalog", image, replicas=2),
        _service("checkout", "checkout"),
        _service("catalog", "catalog"),
        _service("payments", "payment"),
    ]
    for obj in goods:
        await _send(
            connection, "POST", KINDS[obj["kind"]].path(namespace), obj | {"apiVersion": KINDS[obj["kind"]].api}
        )
    path = KINDS["Deployment"].path(namespace)
    for _ in range(_FIRST_START * 2):
        if all(
            readiness(each | {"kind": "Deployment"}).state == "current"
            for each in (await connection.get(path))["items"]
        ):
            break
        await asyncio.sleep(0.5)
    else:
        raise Refusal(
            f"The demo's pods did not start. If the cluster cannot pull {image}, name a busybox image with --image."
        )
    mistakes: dict[str, Obj] = {
        "checkout": {"image": f"{image.rpartition(':')[0]}:v9"},
        "cart": {"resources": {"limits": {"memory": "24Mi"}}},
        "orders": {"env": [{"name": "QUEUE_NAME", "$patch": "delete"}]},
    }
    for name, mistake in mistakes.items():
        await _send(
            connection,
            "PATCH",
            f"{path}/{name}",
            {"spec": {"template": {"spec": {"containers": [{"name": "app"} | mistake]}}}},
        )
    await asyncio.sleep(4)  # for the first failures to show


@asynccontextmanager
async def broken_shop(connection: Connection, namespace: str, image: str) -> AsyncIterator[None]:
    """Creates the namespace, and so never touches one that exists. Deletes it afterwards."""
    namespaces = KINDS["Namespace"]
    await _send(
        connection,
        "POST",
        namespaces.path(),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
    )
    try:
        await _stock(connection, namespace, image)
        yield
    finally:
        await _send(connection, "DELETE", namespaces.path(name=namespace))
