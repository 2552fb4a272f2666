"""The real cluster that tests use, and shorthands for what they put on it."""

import asyncio
import inspect
import json
import os
import shlex
import time
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import yaml
from tenacity import AsyncRetrying, stop_after_attempt

from bot.demo.cluster import NODE, throwaway_cluster
from bot.demo.programs import from_conda_forge

ROOT = Path(__file__).parents[2]
IMAGE = "registry.test/app"
SERVE = "echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"
WRITER = "system:serviceaccount:firstfive:firstfive-writer"


async def eventually(check, seconds=30, every=0.05):
    """The first truthy result. An AssertionError counts as not yet, until the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            result = await result if inspect.isawaitable(result) else result
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(every)


async def run(*command, stdin=None, env=None, cwd=None, check=True):
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdin=-1, stdout=-1, stderr=-1, env=os.environ | (env or {}), cwd=cwd
    )
    out, err = await process.communicate((stdin or "").encode())
    if check and process.returncode:
        raise RuntimeError(f"{shlex.join(map(str, command))[:300]}: {err.decode()[-2000:]}")
    return out.decode() if check else (process.returncode, out.decode(), err.decode())


def workload(name, kind="Deployment", run=SERVE, container=None, pod=None, spec=None, sidecars=(), metadata=None):
    labels = {"app": name}
    app = {"name": "app", "image": f"{IMAGE}:v1", "command": ["sh", "-c", run]} | (container or {})
    pod = {"terminationGracePeriodSeconds": 1, **(pod or {}), "containers": [app, *sidecars]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    if kind == "Pod":
        api, base = "v1", pod
    elif kind in ("Job", "CronJob"):
        pod["restartPolicy"] = "Never"
        job = {"backoffLimit": 0, "template": template}
        api, base = "batch/v1", job if kind == "Job" else {"jobTemplate": {"spec": job}}
    else:
        api, base = "apps/v1", {"selector": {"matchLabels": labels}, "template": template}
    return {
        "apiVersion": api,
        "kind": kind,
        "metadata": {"name": name, "labels": labels} | (metadata or {}),
        "spec": base | (spec or {}),
    }


def service(name, selector=None, port=80, targetPort=8080):
    spec = {"selector": selector or {"app": name}, "ports": [{"port": port, "targetPort": targetPort}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def manifest(api, kind, name, **body):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}} | body


def custom_kind(group, kind, version="v1"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": names,
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)


async def helm(*arguments, values=None, **options):
    program = await from_conda_forge("helm", ["kubernetes-helm"], print) / "bin/helm"
    return await run(
        program, *arguments, ROOT / "helm/firstfive", "-f", "-", stdin=yaml.safe_dump(values or {}), **options
    )


class Lab:
    def __init__(self, cluster):
        self.folder, self.kubeconfig = cluster.folder, cluster.kubeconfig
        self.env = {
            "PATH": cluster.path,
            "KUBECONFIG": str(cluster.kubeconfig),
            "KUBECACHEDIR": str(cluster.folder / "cache"),
        }

    async def kubectl(self, namespace, line, stdin=None, **options):
        # `wait` gives up at once on an object that is being replaced, or that has no status yet.
        tries = AsyncRetrying(stop=stop_after_attempt(3 if line.startswith("wait ") else 1), reraise=True)
        return await tries(
            run, "kubectl", "-n", namespace or "default", *shlex.split(line), stdin=stdin, env=self.env, **options
        )

    async def apply(self, namespace, *objects):
        await self.kubectl(namespace, "apply -f -", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    async def get(self, namespace, what):
        return json.loads(await self.kubectl(namespace, f"get {what} -o json"))

    async def namespaces(self, *names):
        await self.apply("", *(manifest("v1", "Namespace", name) for name in names))
        await self.kubectl(names[-1], "wait --for=create serviceaccount/default")

    async def deploy(self, namespace, name, kind="Deployment", **details):
        await self.apply(namespace, workload(name, kind, **details))
        await self.kubectl(namespace, f"rollout status {kind}/{name} --timeout=90s")

    async def break_image(self, namespace, name):
        await self.kubectl(namespace, f"set image deployment/{name} app={IMAGE}:v9")

        async def shows():
            return "ImagePull" in await self.kubectl(namespace, f"get pods -l app={name}")

        await eventually(shows, every=0.3)

    async def on_node(self, *command):
        return await run("bash", NODE, "exec", self.folder, *command, env=self.env)

    async def install(self, values, release="firstfive"):
        """Installs the chart, and returns a kubeconfig for its service account."""
        await helm(
            "upgrade", "--install", "--create-namespace", "-n", "firstfive", release, values=values, env=self.env
        )
        config = yaml.safe_load(self.kubeconfig.read_text())
        config["users"][0]["user"] = {
            "token": (await self.kubectl("firstfive", f"create token {release} --duration 6h")).strip()
        }
        (path := self.folder / f"{release}.kubeconfig").write_text(yaml.safe_dump(config))
        return path

    def audited_writes(self, namespace):
        """From the API server's own audit log: every request by the bot's accounts that was not a read."""
        entries = map(json.loads, (self.folder / "log/audit.log").read_text().split("\n")[:-1])
        return [
            each
            for each in entries
            if each["verb"] not in ("get", "list", "watch") and each.get("objectRef", {}).get("namespace") == namespace
        ]

    def real_writes(self, namespace):
        return [
            each
            for each in self.audited_writes(namespace)
            if "dryRun=All" not in each["requestURI"] and each["responseStatus"]["code"] < 300
        ]


@asynccontextmanager
async def new_lab():
    with ExitStack() as stack:
        yield Lab(await asyncio.to_thread(stack.enter_context, throwaway_cluster(print)))
