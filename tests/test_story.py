"""The main job, end to end: mention, verdict, diff card, Approve, verified change, follow-up, audit."""

import asyncio
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from playwright.async_api import async_playwright

from tests.support import bots
from tests.support.bots import ANA, BEN, CAL, FIRSTFIVE, Bot, buttons_of, text_of
from tests.support.lab import IMAGE, ROOT, run
from tests.support.model import call, script


async def story(lab, bot, namespace, restart):
    await lab.deploy(namespace, "checkout", spec={"replicas": 2})
    await lab.break_image(namespace, "checkout")
    talk = bot.talk(namespace)
    card = await talk.card(f"why is checkout stuck in {namespace}?")
    verdict = text_of(talk.replies[0])
    assert f"cannot pull {IMAGE}:v9" in verdict and "What changed" in verdict and "kubectl describe" in verdict
    assert f"- {IMAGE}:v9\n+ {IMAGE}:v1" in text_of(card)

    await talk.click(CAL, card, "Approve", "You are not an approver")
    assert buttons_of(card) == ["Approve", "Reject"]
    assert lab.audited_writes(namespace) and not lab.real_writes(namespace)

    await talk.click(ANA, card, "Approve", "Verified. Approved by @ana")
    live = await lab.get(namespace, "deployment/checkout")
    assert live["spec"]["template"]["spec"]["containers"][0]["image"] == f"{IMAGE}:v1"
    assert ANA in live["metadata"]["annotations"]["firstfive/approval"]
    (write,) = lab.real_writes(namespace)
    assert write["impersonatedUser"]["extra"] == {"approver": [ANA]}

    await restart()
    follow_up = text_of(await talk.ask("and how does it look now?", "healthy", BEN))
    assert "checkout is healthy" in follow_up and f"approved by @ana ({ANA}): verified" in follow_up

    trail = text_of(*await bot.audit(namespace))
    assert f"Asked for by @cal ({CAL}), approved by @ana ({ANA})" in trail
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d verified", trail) and f"refused a click by @cal ({CAL})" in trail
    assert f"Deployment {namespace}/checkout on lab" in trail and f"+ {IMAGE}:v1" in trail
    return talk


def restarter(bot):
    async def restart():
        await bot.stop()
        assert bot.process.returncode == 0
        await bot.start()

    return restart


async def test_over_signed_http_with_a_model_that_remembers(lab, account, slack, model, namespace, tmp_path):
    async with Bot(slack, tmp_path, bots.settings(), account, model.environment(), sockets=False) as bot:

        async def restart():
            await restarter(bot)()
            model.script = script(
                "diagnostics",
                call("diagnose", question="checkout"),
                lambda asked: asked.results[0] + asked.raw.partition("Earlier")[2][:2500],
            )

        await story(lab, bot, namespace, restart)
    remembered = model.requests[-1].raw
    assert f"@cal ({CAL}): why is checkout stuck" in remembered and f"@ben ({BEN})" in remembered


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_over_socket_mode_when_installed_outside_the_checkout(source, lab, account, slack, namespace, tmp_path):
    uv, copy, home = Path(sys.executable).with_name("uv"), tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    if source == "wheel":
        await run(uv, "build", "-q", "--wheel", copy, "-o", tmp_path)
        package = next(tmp_path.glob("*.whl"))
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.test commit -m test"):
            await run("git", *command.split(), cwd=copy)
        package = f"git+file://{copy}"
    await run(uv, "venv", "-q", "--python", sys.executable, home)
    await run(uv, "pip", "install", "-q", "--python", home / "bin/python", "-c", ROOT / "requirements.txt", package)
    shutil.rmtree(copy)
    async with Bot(slack, tmp_path, bots.settings(), account, program=[home / "bin/firstfive"]) as bot:
        talk = await story(lab, bot, namespace, restarter(bot))
    assert "No model is set" in talk.text


async def demo(*arguments, env=None):
    process = await asyncio.create_subprocess_exec(
        *FIRSTFIVE, "demo", *arguments, stdout=-1, stderr=-2, env=os.environ | (env or {})
    )
    said = ""
    while "Open " not in said:
        line = (await asyncio.wait_for(process.stdout.readline(), 300)).decode()
        assert line, said
        said += line
    return process, said.split()[-1]


async def test_through_the_demo_page(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("d")  # short, since the cluster keeps a Unix socket in it
    process, url = await demo(env={"TMPDIR": str(folder)})
    try:
        cgroups = next(folder.glob("*/cgroups")).read_text().split()
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = await browser.new_page()
            await page.goto(url.partition("#")[0])
            await page.wait_for_selector("text=Open the link that firstfive demo printed")
            await page.goto(url)
            await page.select_option("#user", "bystander")
            await page.fill("#text", "@firstfive why is checkout stuck in shop? <img src=x>")
            await page.keyboard.press("Enter")
            await page.click("button:text-is('Approve')")
            await page.wait_for_selector("text=You are not an approver")
            await page.select_option("#user", "approver")
            await page.wait_for_selector("text=You are not an approver", state="detached")
            await page.click("button:text-is('Approve')")
            await page.wait_for_selector("text=Verified.", timeout=90_000)
            await page.click("#hints >> text=/k8s-audit")
            await page.wait_for_selector("text=Asked for by @bystander (U0BYSTANDER), approved by @approver")
            assert await page.locator("img").count() == 0
    finally:
        process.send_signal(signal.SIGINT)
        said = (await process.communicate())[0].decode()
    assert process.returncode == 0 and "Traceback" not in said and '"error"' not in said, said
    assert cgroups and not any(map(os.path.exists, cgroups)) and not list(folder.iterdir())


async def test_the_demo_keeps_to_a_namespace_of_its_own_in_another_cluster(lab):
    async def demo_namespaces():
        return [
            each
            for each in (await lab.get("", "namespaces"))["items"]
            if "demo" in each["metadata"]["name"] and "deletionTimestamp" not in each["metadata"]
        ]

    process, _ = await demo("--context", "lab", "--image", f"{IMAGE}:v1", env={"KUBECONFIG": str(lab.kubeconfig)})
    during = await demo_namespaces()
    process.send_signal(signal.SIGTERM)
    await process.communicate()
    assert len(during) == 1 and await demo_namespaces() == []
