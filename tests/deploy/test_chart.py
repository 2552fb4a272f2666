"""What the chart renders and refuses, and what its accounts may do on the real cluster."""

import asyncio
import json

import pytest
import yaml

from bot import settings
from tests.support import bots
from tests.support.bots import ANA, Bot
from tests.support.lab import ROOT, WRITER, helm, manifest, workload

pytestmark = pytest.mark.slow

READER = "system:serviceaccount:firstfive:firstfive"
EXTERNAL = {"enabled": True, "secretStoreRef": {"name": "vault"}, "remoteRef": {"key": "bot"}}
CREDENTIALS = {
    "apiKey": ({"value": "made-up"}, {"GOOGLE_API_KEY"}),
    "slack": ({"botToken": "made-up", "appToken": "made-up"}, {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"}),
    "database": ({"value": "made-up"}, {"DATABASE_URL"}),
}


async def render(values):
    objects = filter(None, yaml.safe_load_all(await helm("template", "bot", values=values)))
    return {each["kind"]: each for each in objects}


def pod_of(objects):
    return objects["Deployment"]["spec"]["template"]


@pytest.mark.parametrize("credential", CREDENTIALS)
async def test_each_credential_comes_from_a_secret_in_all_three_modes(credential):
    fields, variables = CREDENTIALS[credential]
    modes = [{"existingSecret": "mine"}, {"externalSecret": EXTERNAL}, {"inline": {"enabled": True, **fields}}]
    existing, external, inline = await asyncio.gather(*(render({credential: mode}) for mode in modes))

    def source(objects):
        env = pod_of(objects)["spec"]["containers"][0]["env"]
        (name,) = {each["valueFrom"]["secretKeyRef"]["name"] for each in env if each["name"] in variables}
        return name

    assert source(existing) == "mine" and not {"Secret", "ExternalSecret"} & existing.keys()
    spec = external["ExternalSecret"]["spec"]
    assert source(external) == spec["target"]["name"] and {each["secretKey"] for each in spec["data"]} == variables
    assert source(inline) == inline["Secret"]["metadata"]["name"] and inline["Secret"]["data"].keys() == variables
    assert "made-up" not in json.dumps(inline["Deployment"])


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"apiKey": {"existingSecret": "a", "externalSecret": EXTERNAL}}, "Choose only one of apiKey"),
        ({"slack": {"inline": {"enabled": True, "botToken": "x"}}}, "slack.inline.appToken is required"),
        ({"database": {"externalSecret": {"enabled": True}}}, "secretStoreRef.name is required"),
        ({"replicas": 2}, "needs PostgreSQL"),
        ({"writes": {"namespaces": ["shop-*"]}}, "by literal name"),
        ({"writes": {"nodes": True}, "rbac": {"namespaces": ["shop"]}}, "needs a cluster role"),
        ({"rbac": {"customResources": [{"apiGroups": ["*"], "resources": ["*"]}]}}, "would include Secrets"),
        ({"replica": 1}, "replica"),
    ],
)
async def test_values_that_are_refused(values, said):
    code, _, error = await helm("template", "bot", values=values, check=False)
    assert code and said in error


async def test_the_production_example_and_a_change_of_config(tmp_path):
    values = yaml.safe_load((ROOT / "helm/firstfive/values-production.yaml").read_text())
    values |= {"slack": {"mode": "http"}, "ingress": {"enabled": True, "host": "bot.example.test"}}
    objects = await render(values)
    assert objects.keys() >= {"NetworkPolicy", "PodDisruptionBudget", "ServiceMonitor", "Ingress", "ExternalSecret"}
    assert {"name": "runbooks", "configMap": {"name": "runbooks"}} in pod_of(objects)["spec"]["volumes"]

    config = objects["ConfigMap"]["data"]["firstfive.yaml"]
    (file := tmp_path / "firstfive.yaml").write_text(config.replace("/runbooks", "."))
    assert settings.load(file).clusters["production"].write_as.endswith(":bot-writer")

    values["config"]["changes"] = {"readOnly": True}
    assert pod_of(await render(values))["metadata"] != pod_of(objects)["metadata"]


async def test_the_api_server_accepts_the_optional_parts(lab):
    values = yaml.safe_load((ROOT / "helm/firstfive/values-production.yaml").read_text())
    values |= {"slack": {"mode": "http"}, "ingress": {"enabled": True, "host": "bot.example.test", "tlsSecret": "tls"}}
    objects = await render(values)
    parts = [objects[kind] for kind in ("Deployment", "NetworkPolicy", "PodDisruptionBudget", "Ingress")]
    sent = json.dumps({"apiVersion": "v1", "kind": "List", "items": parts})
    assert (await lab.kubectl("", "create --dry-run=server -f -", sent)).count("created") == len(parts)


async def test_the_accounts_may_do_no_more_than_they_need(lab, account, namespace):
    async def granted(user, place):
        review = manifest("authorization.k8s.io/v1", "SelfSubjectRulesReview", "", spec={"namespace": place})
        answer = await lab.kubectl("", f"create --as {user} --validate=false -o json -f -", json.dumps(review))
        rules = json.loads(answer)["status"]["resourceRules"]
        found = {(verb, name) for rule in rules for verb in rule["verbs"] for name in rule["resources"]}
        return {each for each in found if not each[1].endswith("reviews")}

    reads = await granted(READER, namespace)
    assert {each for each in reads if each[0] not in ("get", "list", "watch")} == {
        ("impersonate", "userextras/approver")
    }
    assert {name for _, name in reads if "/" in name or name in ("*", "secrets")} == {"pods/log", "userextras/approver"}

    for_nodes = {("patch", "nodes"), ("create", "pods/eviction")}
    patched = "deployments statefulsets daemonsets cronjobs jobs horizontalpodautoscalers ingresses configmaps services"
    assert await granted(WRITER, "read-only") == for_nodes
    assert await granted(WRITER, namespace) == for_nodes | {
        ("create", "jobs"),
        *(("patch", x) for x in patched.split()),
    }


async def test_namespace_only_mode(lab, slack, namespace, tmp_path):
    values = {"replicas": 0, "rbac": {"namespaces": [namespace]}, "writes": {"namespaces": [namespace]}}
    assert not {"ClusterRole", "ClusterRoleBinding"} & (await render(values)).keys()
    account = await lab.install(values, "narrow")
    rendered = yaml.safe_load((await lab.get("firstfive", "configmap/narrow"))["data"]["firstfive.yaml"])
    await lab.apply(namespace, workload("idle", spec={"replicas": 0}))
    await lab.deploy(namespace, "checkout")
    await lab.break_image(namespace, "checkout")
    async with Bot(slack, tmp_path, bots.settings([namespace], clusters=rendered["clusters"]), account) as bot:
        card = await (talk := bot.talk(namespace)).card("why is checkout stuck?")
        await talk.click(ANA, card, "Approve", "Verified")
        await talk.ask("is it ok now?", "checkout is healthy")
