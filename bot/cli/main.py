"""The firstfive command. Each subcommand imports only what it needs, so that `ask` starts quickly."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from agents.errors import Refusal

app = typer.Typer(
    help="Names the root cause of a Kubernetes incident, and offers the fix as a diff.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Config = Annotated[Path, typer.Option(help="The configuration file.")]
OptionalConfig = Annotated[Path | None, typer.Option(help="Take models, budgets and runbooks from this file.")]
Context = Annotated[str | None, typer.Option(help="A kubeconfig context, instead of the current one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OwnCluster = Annotated[str | None, typer.Option(help="Use this cluster of your own, in a new namespace.")]
Image = Annotated[str | None, typer.Option(help="With --context: a busybox image that the cluster can pull.")]
DEFAULT_CONFIG = Path("firstfive.yaml")


@app.command()
def demo(context: OwnCluster = None, image: Image = None) -> None:
    """Run the whole product on this computer, with no account or key."""
    from bot.cli.demo import run

    run(context, image)


@app.command()
def serve(
    config: Config = DEFAULT_CONFIG, port: Annotated[int, typer.Option(min=0, max=65535)] = 8080, host: str = "0.0.0.0"
) -> None:
    """Run the bot: Socket Mode if SLACK_APP_TOKEN is set, otherwise signed HTTP on /slack/events."""
    from bot import settings

    # Libraries load these for colour if they can, at a cost of 7 MiB, and the bot prints only JSON.
    sys.modules.update(rich=None, pygments=None)  # type: ignore[call-overload]
    loaded = settings.load(config)
    from bot.cli.serve import run

    asyncio.run(run(loaded, host, port))


@app.command(context_settings={"ignore_unknown_options": True})
def ask(question: list[str], as_json: AsJson = False, context: Context = None, config: OptionalConfig = None) -> None:
    """Answer one question from the current kubeconfig. Never changes anything."""
    from bot.cli.ask import run

    asyncio.run(run(" ".join(question), as_json, context, config))


@app.command()
def scan(namespace: Annotated[str, typer.Argument()] = "", as_json: AsJson = False, context: Context = None) -> None:
    """List weak spots, worst first, in one namespace or in all."""
    from bot.cli.ask import scan

    asyncio.run(scan(namespace, as_json, context))


@app.command()
def doctor(config: Config = DEFAULT_CONFIG) -> None:
    """Check the set-up, and say how to fix what is wrong."""
    from bot.cli.doctor import run

    raise typer.Exit(0 if asyncio.run(run(config)) else 1)


@app.command()
def manifest(
    url: Annotated[str, typer.Option(help="The bot's public address, for signed HTTP instead of Socket Mode.")] = "",
    email: Annotated[
        bool, typer.Option("--email", help="Add the scope that changes.requireKubernetesAccess needs.")
    ] = False,
) -> None:
    """Print the Slack app manifest."""
    from bot.slack import manifest

    if url and not url.startswith("https://"):
        raise Refusal("Slack needs an https:// address. Leave --url out to use Socket Mode.")
    print(json.dumps(manifest.manifest(url, email=email), indent=2))


@app.command(context_settings={"ignore_unknown_options": True})
def audit(words: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """List, export or verify the audit trail in DATABASE_URL.

    It takes the words of /k8s-audit, as in "shop user ana since 7d", "export csv" or "verify".
    """
    from bot.cli.audit import run

    raise typer.Exit(0 if asyncio.run(run(" ".join(words or []))) else 1)


@app.command("eval")
def evaluate(
    config: OptionalConfig = None,
    context: OwnCluster = None,
    image: Image = None,
    judge: Annotated[str | None, typer.Option(help="A model that also grades the answers.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score the configured model on routing, tool use and answers."""
    from bot.cli.evaluate import run

    run(config, context, image, judge, as_json)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for a terminal that is not UTF-8
    try:
        app()
    except Refusal as refusal:
        sys.exit(f"firstfive: {' '.join(str(refusal).split())}")
