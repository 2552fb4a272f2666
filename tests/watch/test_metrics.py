"""Real Prometheus and Alertmanager, and the parser that holds a query to a channel's namespaces."""

import aiohttp
import pytest
from aiohttp import web

from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.tools.metrics import require_confined
from tests.support import servers
from tests.support.bots import Bot, channel_of, text_of
from tests.support.lab import eventually, workload
from tests.support.model import call, script, server
from tests.watch.test_watchers import QUICK, alert_about, alerts_in, watching

SHOP = Scope(("shop-*",))
HOLD_MEMORY = "mkfifo /tmp/pipe; sleep 999 </tmp/pipe & sleep 1; exec dd if=/dev/zero of=/tmp/pipe bs=64M"


@pytest.mark.parametrize(
    "query",
    ['sum(rate(a{namespace="shop-1"}[5m])) / b{namespace=~"shop-1|shop-eu.*"}', 'a{namespace="shop-1"} offset 1h'],
)
def test_a_query_within_the_scope(query):
    assert require_confined(query, SHOP) is None
    with pytest.raises(Refusal, match="within billing"):
        require_confined(query, Scope(("billing",)))


@pytest.mark.parametrize(
    "query",
    [
        "up",
        'a{namespace="shop-1"} or b',
        'a{namespace!="shop-1"}',
        'a{namespace=~"shop-1|.*"}',
        'a{namespace=~"shop-1|"}',
        'a{namespace=~"shop-.+|billing"}',
        'a{namespace="shop-1" or namespace="billing"}',
        'label_replace(a, "namespace", "shop-1", "", "")',
        'topk(scalar(b), a{namespace="shop-1"})',
        'max_over_time(rate(b[5m])[1h:]) * a{namespace="shop-1"}',
        'a # {namespace="shop-1"}',
        'rate(a{namespace="shop-1"}[1y])',
        "(" * 500 + "1" + ")" * 500,
    ],
    ids=lambda query: query[:50],
)
def test_a_query_that_is_refused(query):
    with pytest.raises(Refusal):
        require_confined(query, SHOP)


def charts_in(talk):
    return [block for each in talk.replies for block in each.get("blocks", []) if block["type"] == "data_visualization"]


async def test_burn_rates_charts_queries_and_the_webhook(lab, account, slack, model, new_namespace, tmp_path):
    shop, paged = new_namespace(), new_namespace()
    await lab.apply(shop, workload("api"))
    await lab.deploy(paged, "cart")
    counts, failing = {"200": 0, "500": 0}, True

    async def exporter(_):
        counts["200"], counts["500"] = counts["200"] + 90, counts["500"] + 10 * failing
        lines = [f'requests_total{{namespace="{shop}",code="{code}"}} {count}' for code, count in counts.items()]
        lines.append(
            f'container_memory_working_set_bytes{{namespace="{paged}",pod="cart-1-a",container="app"}} {20 << 20}'
        )
        lines.append(f'cart_down{{namespace="{paged}",deployment="cart"}} {int(failing)}')
        return web.Response(text="\n".join(lines) + "\n")

    rule = "groups: [{name: g, rules: [{alert: CartDown, expr: cart_down == 1, labels: {severity: critical}}]}]"
    (tmp_path / "rules.yaml").write_text(rule)
    ratio = f'sum(rate(requests_total{{namespace="{shop}",code="500"}}[$window]))'
    slo = {"name": "api-errors", "namespace": shop, "workload": "api", "objective": 99, "windows": [["8s", "3s"]]}
    slo["errorRatio"] = f'{ratio} / sum(rate(requests_total{{namespace="{shop}"}}[$window]))'
    config = watching(shop, paged, slos=[slo], alerts=QUICK | {"slosEvery": "1s", "mustLast": "1h"})
    port, token = servers.free_port(), "made-up-alert-token"
    hook = {"url": f"http://127.0.0.1:{port}/alerts", "http_config": {"authorization": {"credentials": token}}}
    route = {
        "receiver": "bot",
        "group_by": ["alertname"],
        "group_wait": "0s",
        "group_interval": "1s",
        "repeat_interval": "2s",
    }
    routing = {"route": route, "receivers": [{"name": "bot", "webhook_configs": [hook]}]}
    alone = ["--cluster.listen-address=", f"--storage.path={tmp_path}/alerts"]

    async with (
        server(exporter) as target,
        servers.monitoring("prometheus-alertmanager", routing, tmp_path, *alone) as manager,
    ):
        scraping = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager.removeprefix("http://")]}]}]},
            "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [target.removeprefix("http://")]}]}],
        }
        async with servers.monitoring(
            "prometheus", scraping, tmp_path, f"--storage.tsdb.path={tmp_path}/series"
        ) as url:
            config["clusters"]["lab"]["prometheus"] = url
            env = model.environment() | {"FIRSTFIVE_ALERT_TOKEN": token}
            async with Bot(slack, tmp_path, config, account, env, port=port) as bot, aiohttp.ClientSession() as session:
                burning = await alert_about(slack, channel_of(shop), "burning its error budget at 10.0x")
                (errors,) = await eventually(lambda: charts_in(bot.talk(shop, burning["ts"])))
                assert errors["chart"]["series"][0]["data"][-1]["value"] == 10

                page = await alert_about(slack, channel_of(paged), "P1: CartDown is firing")
                # The cause shows only after the thread has opened, and still brings its card and chart.
                cramped = {"resources": {"limits": {"memory": "24Mi"}}}
                await lab.apply(paged, workload("cart", run=HOLD_MEMORY, container=cramped))
                await alert_about(slack, channel_of(paged), "OOM-killed")
                await bot.talk(paged, page["ts"]).shows("ApproveReject")
                (memory,) = await eventually(lambda: charts_in(bot.talk(paged, page["ts"])))
                assert [each["data"][-1]["value"] for each in memory["chart"]["series"]] == [20, 24]

                queries = [f'requests_total{{namespace="{shop}"}}', "cart_down"]
                model.script = script("diagnostics", *(call("query_metrics", promql=each) for each in queries), "Read.")
                await bot.talk(shop).ask("how are the numbers", "Read.")
                allowed, refused = model.requests[-1].results
                assert "code=500" in allowed and "Every selector needs" in refused

                for bearer, body, status in ((token, "[]", 400), ("other", "{}", 401), (token, " " * 2**23, 413)):
                    async with session.post(
                        hook["url"], data=body, headers={"Authorization": f"Bearer {bearer}"}
                    ) as reply:
                        assert reply.status == status

                failing = False
                await eventually(lambda: "Resolved" in text_of(burning) and "Resolved" in text_of(page))
                assert alerts_in(slack, channel_of(paged)) == [page] and alerts_in(slack, channel_of(shop)) == [burning]
