"""The image, installed by the chart under the restricted Pod Security level, runs the main story."""

import asyncio
import os
import shutil
import signal
import ssl
from contextlib import asynccontextmanager

from bot.demo.cluster import NODE
from bot.demo.programs import cache
from tests.support import bots
from tests.support.lab import ROOT, eventually, manifest, run
from tests.test_story import story

NAME = "registry.test/firstfive:0.1.0"


async def base_system():
    """No registry is needed: the base image is a minimal Debian, from the mirror that apt uses."""
    if not (root := cache() / "base").exists():
        sources = await run("apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)")
        release, mirror = next(line.split() for line in sources.splitlines() if "-" not in line.split()[0])
        shutil.rmtree(partial := root.with_suffix(".partial"), ignore_errors=True)
        packages = "--include=python3,python3-venv,ca-certificates"
        await run("debootstrap", "--variant=minbase", packages, release, partial, mirror)
        partial.rename(root)
    return root


async def build(folder):
    async def buildah(*arguments):
        store = ["--root", folder / "store", "--runroot", folder / "run", "--storage-driver", "vfs"]
        return (await run("buildah", *store, *arguments)).strip()

    container = await buildah("from", "scratch")
    await buildah("add", "-q", container, await base_system(), "/")
    await buildah("commit", "-q", "--rm", container, "localhost/base")
    trusted = ["-v", f"{os.path.realpath(ssl.get_default_verify_paths().cafile)}:/mnt/ca.crt:ro"]
    arguments = ["--build-arg", "BASE=localhost/base", "--build-arg", "PIP_CERT=/mnt/ca.crt"]
    await buildah("bud", "--isolation", "chroot", "--pull-never", *trusted, *arguments, "-t", NAME, ROOT)
    await buildah("push", "-q", NAME, f"docker-archive:{folder}/image.tar:{NAME}")
    shutil.rmtree(folder / "store")
    return folder / "image.tar"


@asynccontextmanager
async def reachable_from_pods(lab, slack):
    """The cluster has no route out, so the stand-in is passed in over a Unix socket."""
    port, socket = slack.url.rpartition(":")[2], lab.folder / "slack.sock"
    relays = [
        ["socat", f"UNIX-LISTEN:{socket},fork", f"TCP:127.0.0.1:{port}"],
        ["bash", NODE, "exec", lab.folder, "socat", f"TCP-LISTEN:{port},bind=10.77.0.1,fork", f"UNIX-CONNECT:{socket}"],
    ]
    options = {"env": os.environ | lab.env, "start_new_session": True}
    processes = [await asyncio.create_subprocess_exec(*each, **options) for each in relays]
    slack.url = f"http://10.77.0.1:{port}"
    try:
        yield
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


async def test_the_story(lab, account, slack, namespace, tmp_path):
    await lab.on_node("ctr", "-n", "k8s.io", "images", "import", image := await build(tmp_path))
    image.unlink()
    await lab.kubectl("", "label namespace firstfive pod-security.kubernetes.io/enforce=restricted")
    (data := lab.folder / "data").mkdir()
    data.chmod(0o777)
    reserved = {"claimRef": {"namespace": "firstfive", "name": "live"}, "hostPath": {"path": str(data)}}
    volume = {"capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"]} | reserved
    await lab.apply("", manifest("v1", "PersistentVolume", "live", spec=volume))

    async def connected():
        await lab.kubectl("firstfive", "rollout status deployment/live --timeout=150s")
        await eventually(lambda: slack.sockets)

    async def restart():
        await lab.kubectl("firstfive", "rollout restart deployment/live")
        await connected()

    async with reachable_from_pods(lab, slack):
        config, tokens = (
            bots.settings([namespace], clusters={}, approvers=[{"users": [bots.ANA], "namespaces": [namespace]}]),
            slack.environment(),
        )
        slack.add_channel(bots.channel_of(namespace), namespace)
        await lab.apply("firstfive", manifest("v1", "Secret", "live-slack", stringData=tokens))
        values = {"image": {"repository": NAME.partition(":")[0]}, "clusterName": "lab", "config": config}
        values |= {"writes": {"namespaces": [namespace]}, "envFrom": [{"secretRef": {"name": "live-slack"}}]}
        runbook = {"images.md": "# ImagePullBackOff\n\nCheck that the pipeline pushed the tag.\n"}
        await lab.apply("firstfive", manifest("v1", "ConfigMap", "runbooks", data=runbook))
        try:
            await lab.install(values | {"runbooks": {"configMap": {"name": "runbooks"}}}, "live")
            await connected()
            talk = await story(lab, bots.Members(slack), namespace, restart)
            assert "Runbook: images.md § ImagePullBackOff" in talk.text
            inside = "exec deployment/live --"
            assert "Ready." in await lab.kubectl(
                "firstfive", f"{inside} firstfive doctor --config /etc/firstfive/firstfive.yaml"
            )
            tools = (
                "id -u; for each in gcc cc kubectl pytest; do command -v $each; done; touch /opt/x || echo read-only"
            )
            assert (await lab.kubectl("firstfive", f"{inside} sh -c '{tools}'")).split() == ["65532", "read-only"]
        finally:
            print(await lab.kubectl("firstfive", "logs deployment/live --pod-running-timeout=1s", check=False))
            await lab.kubectl("firstfive", "delete deployment/live --ignore-not-found")
