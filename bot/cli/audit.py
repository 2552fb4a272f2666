"""`firstfive audit`: the whole trail, for whoever has the database."""

import sys
from contextlib import aclosing
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from agents.cluster.scope import EVERYTHING
from agents.errors import Refusal
from bot.cli.terminal import show
from bot.incidents import trail
from bot.messages import Buttons, Small
from bot.store.audit import Trail
from bot.store.database import Database


async def run(words: str) -> bool:
    first, _, rest = words.lstrip("-").partition(" ")
    if first == "scan":
        raise Refusal(f"That is a command of its own: firstfive scan {rest}")
    if first == "help":
        show(*trail.HELP.parts[:2], Small("Here, write “firstfive audit” for “/k8s-audit”."))
        return True
    async with aclosing(Database.from_environment()) as database:
        if database.is_sqlite and not Path(database.url.database or "").exists():
            raise Refusal(f"There is no database at {database.url.database}. Set DATABASE_URL to the bot's.")
        try:
            if first == "verify":
                intact, said = await Trail(database).verify(rest.strip())
                print(said)
                return intact
            if (asked := trail.parse(words, EVERYTHING, ())).export:
                async for line in trail.export(Trail(database), asked):
                    sys.stdout.write(line)
                return True
            parts = (await trail.page(Trail(database), asked)).parts
        except DBAPIError as error:
            raise database.unusable(error) from None
    show(
        *(
            Small(f"Older: firstfive audit {each.buttons[0].value}") if isinstance(each, Buttons) else each
            for each in parts
        )
    )
    return True
