"""One identity's connection to one API server. The `kubernetes` package finds the credentials; aiohttp sends."""

import asyncio
import json
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aiohttp
import yaml
from kubernetes import config
from kubernetes.client import Configuration

from agents.cluster.redaction import redact
from agents.errors import Refusal

TIMEOUT = 30
_TOKEN_CHECK_EVERY = 20


class ApiError(Refusal):
    """The API server said no. A status of 0 means that no answer came, so a write's outcome is unknown."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(redact(message[:4000]))
        self.status = status


class Throttled(ApiError):
    """The API server is too busy, and has done nothing with the request."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(429, message)
        self.retry_after = retry_after


def kubeconfig_path(given: str | None = None) -> str:
    return given or os.environ.get("KUBECONFIG") or str(Path.home() / ".kube/config")


class Connection:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._settings = Configuration()
        self.contexts: list[str] = []
        path = kubeconfig_path(kubeconfig)
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not (kubeconfig or context or Path(path).exists()):
                config.load_incluster_config(self._settings)
                self.context = "in-cluster"
                self.namespace = Path(self._settings.ssl_ca_cert).with_name("namespace").read_text()
            else:
                loader = config.kube_config._get_kube_config_loader(filename=path, active_context=context)
                loader.load_and_set(self._settings)
                self.contexts = [each["name"] for each in loader.list_contexts()]
                self.context = loader.current_context["name"]
                self.namespace = loader.current_context["context"].get("namespace", "")
            self._tls = self._tls_context()
        except (config.ConfigException, yaml.YAMLError, OSError, TypeError, AttributeError, ValueError) as error:
            if context and f"name {context} in" in str(error):
                raise Refusal(f"{path} has no context {context}. `kubectl config get-contexts` lists them.") from None
            # YAML errors quote the file, which holds credentials.
            why = str(error) if isinstance(error, config.ConfigException | OSError) else "it is not a kubeconfig file"
            raise Refusal(
                f"Cannot use the kubeconfig {path}: {why.rstrip('.')}. Set KUBECONFIG to a file that kubectl accepts."
            ) from None
        self.server: str = self._settings.host.rstrip("/")
        self._session: aiohttp.ClientSession | None = None
        self._token: asyncio.Future[str | None] | None = None
        self._token_checked = 0.0
        self._room = asyncio.Semaphore(48)

    def _tls_context(self) -> ssl.SSLContext:
        tls = ssl.create_default_context(cafile=self._settings.ssl_ca_cert)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack extensions that kubectl does not ask for
        if not self._settings.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if self._settings.cert_file:
            tls.load_cert_chain(self._settings.cert_file, self._settings.key_file)
        return tls

    async def _authorization(self) -> dict[str, str]:
        # Refreshing may run an exec plugin, so it happens off the loop, once for all waiting requests.
        if self._token is None or time.monotonic() - self._token_checked > _TOKEN_CHECK_EVERY:
            self._token_checked = time.monotonic()
            self._token = asyncio.ensure_future(
                asyncio.to_thread(self._settings.get_api_key_with_prefix, "BearerToken")
            )
        async with asyncio.timeout(TIMEOUT):  # Python 3.11's wait_for can swallow a cancellation
            token = await asyncio.shield(self._token)
        return {"Authorization": token} if token else {}

    @asynccontextmanager
    async def open(
        self,
        path: str,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        method: str = "GET",
        body: Any = None,
        seconds: float = TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls, keepalive_timeout=80),
            headers={"User-Agent": "firstfive"},
            skip_auto_headers=["Accept-Encoding"],
            read_bufsize=2**20,
        )
        try:
            async with self._session.request(
                method,
                self.server + path,
                params=params,
                headers={**await self._authorization(), **(headers or {})},
                data=None if body is None else json.dumps(body),
                proxy=self._settings.proxy,
                server_hostname=self._settings.tls_server_name,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=5),
            ) as response:
                if response.status >= 300:
                    raise await self._refusal(response)
                yield response
        except TimeoutError:
            raise ApiError(0, f"The API server at {self.server} timed out. Check the network and try again.") from None
        except aiohttp.ClientError as error:
            raise ApiError(
                0, f"Cannot reach the API server at {self.server} ({error}). Check the kubeconfig and the network."
            ) from None

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        if response.status == 401:
            return ApiError(401, f"The API server refused the credentials of {self.context}. Renew them and try again.")
        text = (await response.content.read(65536)).decode(errors="replace")
        # An eviction that a disruption budget forbids is a 429 too, but there waiting is no cure.
        if response.status == 429 and "DisruptionBudget" not in text:
            wait = response.headers.get("Retry-After", "")
            return Throttled("The API server is too busy. Try again.", int(wait) if wait.isdecimal() else 1)
        try:
            # A patch that does not decode is quoted whole, ahead of the reason.
            return ApiError(response.status, re.sub(r'Invalid value: "\{.*\}": ', "", json.loads(text)["message"]))
        except (ValueError, KeyError, TypeError):
            return ApiError(response.status, f"HTTP {response.status}: {text[:200].strip()}")

    async def read(self, path: str, params: Mapping[str, str] | None = None, accept: str = "application/json") -> bytes:
        # Watches and writes do not count, so a burst of reads never holds them up.
        async with self._room, self.open(path, params, {"Accept": accept}) as response:
            return await response.read()

    async def get(self, path: str, params: Mapping[str, str] | None = None, accept: str = "application/json") -> Any:
        return json.loads(await self.read(path, params, accept))

    async def pages(self, path: str, params: Mapping[str, str] | None = None, size: int = 500) -> AsyncIterator[Any]:
        token = ""
        while True:
            yield (page := await self.get(path, {**(params or {}), "limit": str(size), "continue": token}))
            if not (token := page["metadata"].get("continue")):
                return

    async def certificate_expiry(self) -> datetime | None:
        """Of the API server's own certificate, as it presents it."""
        async with self.open(
            "/api/v1/nodes", {"watch": "1", "timeoutSeconds": "1", "fieldSelector": "metadata.name=-"}
        ) as stream:
            # Only a response that is still streaming holds on to its connection.
            transport = stream.connection.transport if stream.connection else None
            ends = ((transport and transport.get_extra_info("peercert")) or {}).get("notAfter")
        return datetime.fromtimestamp(ssl.cert_time_to_seconds(ends), UTC) if ends else None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None
