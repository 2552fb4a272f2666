"""Splits a question into words that could be names. It matches words; it does not parse English."""

import re
from dataclasses import dataclass
from itertools import pairwise

# Words of an ordinary incident question. They are never taken for a typo of a name, or reported as unknown.
ORDINARY = frozenset(
    """a about after again ago alert alerts all already also although always am an and any anybody anyone anything app
    application apps are aren arent around as ask at back bad be because been before being between both bot break
    breaking broke broken busted but by call called calls can cannot cant cause change changed changes check checks
    cluster clusters come comes coming connect connection connections container containercreating containers could
    crash crashed crashes crashing crashloop crashloopbackoff crashlooping critical current currently dead deploy
    deployed deploying deploys describe details diagnose did didn didnt die dies do does doesn doesnt doing don done
    dont down dying else env error erroring errors even events ever every everything everywhere explain fail failed
    failing fails failure failures fine finish fire firing firstfive fix fixed flapping for forever from get gets
    getting give go goes going gone good got had hang hanging hangs happen happened happening has hasn hasnt have haven
    having health healthy hello help here hey hi how i idea if imagepullbackoff in incident inside into investigate is
    isn isnt issue issues it its just keep keeps killed know last latest let like log logs long look looking looks loop
    looping many may maybe me memory more morning much my name named namespace namespaces need needs never new night no
    nobody none not nothing now ns of off oh ok okay old on once one only oom oomkilled or other our out outage over
    overall pending people please pls pod pods problem problems production prod quick quickly reach ready really reason
    refused refuses release replica replicas resolved restart restarted restarting restarts return returning returns
    right roll rolling rollout root run running runs s say says scale scaled scaling schedule scheduled see seem seems
    service services serving should show since slow so some someone something start started starting state status still
    stop stopped stuck stuff sure t talk tell terminating than thank thanks that thats the their them then there these
    they thing things think this those time timing to today tonight too traffic trouble try unavailable unhealthy
    unready up us users very warning was wasn way we weird well went were what whats when where which while who whole
    why will with without won wont work worked working workload workloads works would wrong wtf yes yesterday yet you
    your zero first second third rest bump raise increase lower""".split()
)
_TOKEN = re.compile(r"[a-z0-9](?:[a-z0-9._/:-]*[a-z0-9])?|-n(?![a-z])")
_URL = re.compile(r"(?:https?://)?((?:[a-z0-9-]+\.)+[a-z]{2,})(?::\d+)?(/[^\s?#\"'`>)]*)?")
_MOST_WORDS = 300


@dataclass(frozen=True)
class Words:
    all: tuple[str, ...]
    urls: tuple[str, ...]  # host and path
    said_namespace: tuple[str, ...]  # after -n or "namespace": certainly meant as one
    placed: tuple[str, ...]  # after "in", before a slash, or after a Service's name in DNS: perhaps one
    after_in: tuple[str, ...]
    subjects: tuple[str, ...]  # where a name would stand, or shaped like one

    @property
    def unusual(self) -> list[str]:
        return [word for word in self.all if word not in ORDINARY and not word.isdigit()]

    @property
    def joined(self) -> list[str]:
        """“nightly backup” may be nightly-backup."""
        return [f"{first}{dash}{second}" for first, second in pairwise(self.all) for dash in ("-", "")]


def words_of(question: str) -> Words:
    text = question.lower().replace("_", " ")
    urls = [f"{host}{path.rstrip('.,!')}" for host, path in _URL.findall(text)]
    text = re.sub(r"https?://([^\s/]+)\S*", r"\1", text)
    words, said, placed, subjects = [], [], [], []
    tokens = _TOKEN.findall(text)[:_MOST_WORDS]
    for index, token in enumerate(tokens):
        before = [each for each in tokens[max(0, index - 2) : index] if each not in ("the", "my", "our")][-1:] or [""]
        parts = [part for part in re.split(r"[/:]", token) if part]
        if before[0] in ("-n", "namespace", "ns") and token not in ORDINARY - {"prod", "production"}:
            said.append(parts[0])
        elif (
            before[0] in ("in", "on", "inside")
            or "/" in token
            or tokens[index + 1 : index + 2] in (["namespace"], ["ns"])
        ):
            placed.append(parts[0])
        elif token != "-n" and (
            before[0] in ("", "is", "are", "with", "about", "check") or re.search(r"[a-z].*-", token)
        ):
            subjects.append(parts[0])
        for part in parts:
            words.append(part)
            if service := re.fullmatch(r"([a-z0-9-]+)\.([a-z0-9-]+)(?:\.svc.*)?", part):
                words += service.groups()
                placed.append(service[2])
    after_in = tuple(word for before, word in pairwise(tokens) if before == "in")
    return Words(
        tuple(each for each in words if each != "-n"),
        tuple(urls),
        tuple(said),
        tuple(placed),
        after_in,
        tuple(subjects),
    )
