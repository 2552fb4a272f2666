"""`make bench [ONLY="verdict ask"]`. docs/performance.md gives the method and the latest figures."""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import fleet, in_slack, storage, terminal
from tests.benchmarks.rig import Rig
from tests.support import servers
from tests.support.lab import new_lab
from tests.support.model import Model

SMALL = [
    in_slack.verdict,
    in_slack.memory,
    in_slack.others,
    in_slack.long_thread,
    in_slack.busy,
    terminal.ask,
    storage.trail,
    storage.runbooks,
]
LARGE = [in_slack.verdict, in_slack.others, terminal.ask, fleet.survey, fleet.watching]


async def main(only):
    names = [each.__name__ for each in dict.fromkeys(SMALL + LARGE)]
    if unknown := only - {*names, "small"}:
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(names)}, and small.")
    small, large = (
        [each for each in group if each.__name__ in (only - {"small"} or names)] for group in (SMALL, LARGE)
    )
    async with new_lab() as lab, servers.postgres() as postgres, Model().serving() as model:
        with tempfile.TemporaryDirectory() as folder:
            await (rig := Rig(lab, postgres, model, Path(folder))).stock()
            print("\nSmall cluster")
            for benchmark in small:
                await benchmark(rig)
            if large and "small" not in only:
                print("\n15,000 pods")
                await fleet.populate(lab)
                for benchmark in large:
                    await benchmark(rig)


asyncio.run(main(set(sys.argv[1:])))
