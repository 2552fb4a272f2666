"""Stands between the bot and the real API server, to record what passes and to fail at a chosen moment."""

import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import yaml
from aiohttp import web

from tests.support.model import server


@dataclass
class Passing:
    method: str
    path: str
    dry: bool
    status: int = 0

    @property
    def is_write(self):
        return self.method != "GET" and not self.dry


async def _let_pass(passing):
    return None


class Proxy:
    """`before` and `after` may return an HTTP status to answer with, or "drop" to cut the connection."""

    def __init__(self):
        self.seen, self.before, self.after, self.kubeconfig = [], _let_pass, _let_pass, None

    def reset(self):
        self.before = self.after = _let_pass

    def writes(self, part=""):
        return [each for each in self.seen if each.is_write and 0 < each.status < 300 and part in each.path]

    @asynccontextmanager
    async def serving(self, kubeconfig, folder):
        config = yaml.safe_load(kubeconfig.read_text())
        upstream = config["clusters"][0]["cluster"]
        tls = ssl.create_default_context(cafile=upstream["certificate-authority"])

        def failure(request, fault):
            if fault == "drop" and request.transport:
                request.transport.abort()
            return web.json_response({"message": "injected"}, status=500 if fault == "drop" else fault)

        async def handle(request):
            self.seen.append(passing := Passing(request.method, request.path, request.query.get("dryRun") == "All"))
            body = await request.read()
            if fault := await self.before(passing):
                return failure(request, fault)
            headers = {
                name: value for name, value in request.headers.items() if name.lower() not in ("host", "content-length")
            }
            async with session.request(
                request.method, upstream["server"] + request.raw_path, headers=headers, data=body or None, ssl=tls
            ) as reply:
                passing.status, body = reply.status, await reply.read()
            fault = await self.after(passing)
            return (
                failure(request, fault)
                if fault
                else web.Response(status=reply.status, body=body, content_type=reply.content_type)
            )

        async with aiohttp.ClientSession() as session, server(handle) as url:
            config["clusters"][0]["cluster"] = {"server": url}
            self.kubeconfig = folder / "proxy.kubeconfig"
            self.kubeconfig.write_text(yaml.safe_dump(config))
            yield self
