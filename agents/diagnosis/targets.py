"""Finds what a question is about, by matching its words against real names. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agents.cluster.kinds import KINDS, WORKLOAD_KINDS, Kind, kind_called
from agents.cluster.objects import Obj, Ref, name_of, namespace_of, ref_of
from agents.diagnosis.checks import routes
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import near_miss, nearest
from agents.diagnosis.words import ORDINARY, Words, words_of

_USUAL = tuple(KINDS[name] for name in (*WORKLOAD_KINDS, "Service"))
_RARER = tuple(
    KINDS[name]
    for name in (
        "Ingress",
        "PersistentVolumeClaim",
        "HorizontalPodAutoscaler",
        "PodDisruptionBudget",
        "ConfigMap",
    )
)
_ENVIRONMENTS = frozenset({"prod", "production", "staging", "stage", "dev", "qa", "uat", "test"})
_MOST_NAMES = 3
_MOST_CUSTOM_KINDS = 40
_EVERYWHERE = re.compile(
    r"\b(?:cluster|everything|everywhere|anything else|all namespaces|what(?:['’]?s| is| else is) (?:broken|down"
    r"|failing))\b",
    re.I,
)


@dataclass
class Subject:
    """Objects to examine, or a place to survey, or something to ask back."""

    objects: list[Obj] = field(default_factory=list)
    namespace: str = ""
    url: str = ""
    choices: list[Ref] = field(default_factory=list)
    problem: str = ""  # why there is nothing to examine
    unknown: str = ""  # a word that looked like a name and is none
    guessed: str = ""  # how a typo was read
    named: bool = True  # False when the question itself names nothing


def typos_of(word: str, names: Iterable[str]) -> list[str]:
    """shop-02 is not a typo of shop-03, so digits have to agree."""
    if len(word) < 4 or word in ORDINARY:
        return []
    close = process.extract(word, list(names), scorer=OSA.distance, score_cutoff=1 + (len(word) > 7), limit=20)
    close = [each for each in close if re.findall(r"\d+", each[0]) == re.findall(r"\d+", word)]
    return [name for name, distance, _ in close if distance == close[0][1]]


def _resembling(word: str, names: set[str]) -> list[str]:
    # A pod that is gone is still known by its workload's name.
    stem = re.sub(r"(?:-[a-z0-9]{8,10})?-(?:[bcdfghj-np-tv-z2-9]{5}|\d+)$", "", word)
    if stem != word and stem in names:
        return [stem]
    parts = sorted(name for name in names if len(word) > 2 and f"-{word}-" in f"-{name}-")
    whole = [name for name in parts if not any(name.startswith(f"{other}-") for other in parts)]
    return typos_of(word, names) or whole


class _Search:
    def __init__(self, evidence: Evidence, words: Words, skip: Sequence[str]) -> None:
        self.evidence, self.words = evidence, words
        self.candidates = [word for word in dict.fromkeys([*words.joined, *words.all]) if word not in skip]
        self.unusual = [word for word in dict.fromkeys(words.unusual) if word not in skip and not kind_called(word)]

    def _names(self, kinds: Iterable[Kind], namespace: str) -> dict[Kind, set[str]]:
        return {kind: set(self.evidence.names(kind, namespace if kind.namespaced else "")) for kind in kinds}

    def _fetch(self, tables: dict[Kind, set[str]], namespace: str, names: Iterable[str]) -> list[Obj]:
        return [
            obj
            for name in names
            for kind in tables
            if name in tables[kind]
            for obj in self.evidence.named(kind, namespace, name)
        ]

    def exact(self, kinds: Iterable[Kind], namespace: str) -> list[Obj]:
        tables = self._names(kinds, namespace)
        hits = [word for word in self.candidates if any(word in names for names in tables.values())]
        hits = [
            word
            for word in hits
            if not any(word in other.split("-") and other not in self.words.all for other in hits if other != word)
        ]
        # A workload may be called "app" or "cache", but a more particular name wins over such a word.
        plain = [word for word in hits if word not in ORDINARY] or [
            word for word in hits if namespace or word in self.words.subjects
        ]
        return self._fetch(tables, namespace, plain[: _MOST_NAMES * 2])

    def bare_pods(self, namespace: str, known: set[str]) -> list[Obj]:
        """By name, since a namespace may hold thousands of pods."""
        names = [word for word in self.unusual if word not in known and len(word) < 64]
        names.sort(key=lambda word: "-" not in word)
        return [pod for name in names[:4] for pod in self.evidence.named("Pod", namespace, name)]

    def similar(self, kinds: Iterable[Kind], namespace: str) -> tuple[str, list[Obj]]:
        tables = self._names(kinds, namespace)
        names = set().union(*tables.values())
        for word in sorted(self.unusual, key=lambda word: word not in self.words.subjects)[:12]:
            if found := self._fetch(tables, namespace, _resembling(word, names)[:5]):
                return word, found
        return "", []

    def anywhere(self) -> Subject | None:
        """Asking for a name or two costs far less than listing every name in a large cluster, so that comes first."""
        names = [word for word in self.unusual if re.fullmatch(r"[a-z0-9.-]{1,63}", word)] * (len(self.unusual) <= 2)
        places = {namespace_of(obj) for name in names for kind in _USUAL for obj in self.evidence.named(kind, "", name)}
        return None if self.evidence.wanted else self.within(places.pop() if len(places) == 1 else "")

    def within(self, namespace: str) -> Subject | None:
        evidence = self.evidence
        custom = evidence.custom_kinds
        hinted = [
            kind for word in self.words.all if (kind := kind_called(word)) and kind not in (*_USUAL, KINDS["Pod"])
        ]
        hinted = [kind for kind in hinted if kind.namespaced or evidence.scope.cluster_wide]
        found = self.exact([*_USUAL, *(kind for kind in hinted if kind.name not in ("Event", "Namespace"))], namespace)
        if (namespace and found) or not (evidence.wanted or found):
            found += self.bare_pods(namespace, set(map(name_of, found)))
        if found or not self.unusual or evidence.wanted:
            return Subject(found) if found else None
        nodes = [KINDS["Node"], KINDS["PersistentVolume"]] if evidence.scope.cluster_wide else []
        if found := self.exact([*[KINDS["Pod"]] * bool(namespace), *_RARER, *nodes], namespace):
            return Subject(found)
        if evidence.wanted:
            return None
        kinds = [kind for kind in custom() if kind.namespaced or evidence.scope.cluster_wide]
        named = [kind for kind in kinds if any(map(kind.answers_to, self.words.all))]
        if found := self.exact(
            named or [kind for kind in kinds if namespace and kind.namespaced][:_MOST_CUSTOM_KINDS], namespace
        ):
            return Subject(found)
        if evidence.wanted:
            return None
        word, found = self.similar(_USUAL, namespace)
        if len(set(map(name_of, found))) > 1:
            return Subject(choices=_one_each(found))
        return Subject(found, guessed=f"I took “{word}” to mean {name_of(found[0])}.") if found else None


def _one_each(objects: list[Obj]) -> list[Ref]:
    return sorted({(ref.namespace, ref.name): ref for ref in map(ref_of, reversed(objects))}.values())


def _routed(evidence: Evidence, urls: Sequence[str], namespace: str) -> Subject | None:
    for url in (each for each in urls if ".svc" not in each):
        found = [
            route
            for kind in ("Ingress", "HTTPRoute")
            for route in evidence.select(kind, namespace)
            if any(routes.has_host(backend, url.partition("/")[0]) for backend in routes.backends(route))
        ]
        if found:
            serving = [route for route in found if routes.serving(routes.backends(route), url)]
            return Subject((serving or found)[:_MOST_NAMES], url=url)
    return None


def _settled(subject: Subject, home: str) -> Subject:
    """Where one name lives in several namespaces, use the namespace at hand or the one that has every name."""
    names = list(dict.fromkeys(map(name_of, subject.objects)))
    places = [{namespace_of(obj) for obj in subject.objects if name_of(obj) == name} for name in names]
    if any(len(each) > 1 for each in places):
        common = set.intersection(*places) or places[0]
        if home not in common and len(common) > 1:
            return Subject(choices=_one_each([obj for obj in subject.objects if name_of(obj) == names[0]]))
        place = home if home in common else common.pop()
        subject.objects = [obj for obj in subject.objects if namespace_of(obj) == place]
    subject.objects = [obj for obj in subject.objects if name_of(obj) in names[:_MOST_NAMES]]
    return subject


def _placed(subject: Subject, words: Words) -> Subject:
    """Says so when "in staging" is answered from somewhere that is not called that."""
    for obj in subject.objects[:1]:
        for word in _ENVIRONMENTS.intersection(words.placed):
            if word[:4] not in namespace_of(obj):
                subject.guessed = f"{subject.guessed} I know no place called {word}; this is {ref_of(obj)}.".strip()
    return subject


def _namespace(evidence: Evidence, words: Words) -> tuple[str, str, bool]:
    """The namespace, the word that named it, and whether it was plainly meant as one."""
    names = evidence.names("Namespace")
    for word in (*words.said_namespace, *words.placed):
        if word in names:
            return word, word, True
    for word in (*words.said_namespace, *words.placed):
        if len(close := typos_of(word, names)) == 1:
            return close[0], word, True
    word = next((word for word in words.unusual if word in names and word != "default"), "")
    return word, word, False


def find(evidence: Evidence, question: str, earlier: Sequence[Ref] = (), home: str = "") -> Subject:
    """`earlier` is what the thread was about, and `home` the namespace to prefer."""
    words, known = words_of(question), evidence.rows("Namespace")
    if evidence.wanted:
        return Subject(problem="The cluster did not answer.")
    namespace, word, certain = _namespace(evidence, words)
    if not known.known:  # an account that may not list namespaces can still use the one it is given
        evidence.unchecked.clear()
        namespace = word = next(iter(words.said_namespace or [w for w in words.placed if w not in ORDINARY]), home)
        certain = bool(namespace)
    # "in shop-99" must not be answered about shop-01, but "in crash-loop" is no namespace.
    meant = [
        *words.said_namespace,
        *(each for each in words.after_in if each not in ORDINARY and nearest(each, evidence.names("Namespace"))),
    ]
    home = next((ref.namespace or ref.name for ref in earlier), home)
    subject = _routed(evidence, words.urls, namespace if certain else "")
    if namespace and not subject and not evidence.wanted:
        subject = _Search(evidence, words, [word] * (certain and words.all.count(word) == 1)).within(namespace)
        # "web in shop can't reach api in billing"
        for other in [
            each
            for each in dict.fromkeys(words.all)
            if each != namespace and each in words.placed + words.said_namespace and each in evidence.names("Namespace")
        ][:1]:
            if subject and subject.objects:
                have = set(map(name_of, subject.objects))
                subject.objects += [
                    obj
                    for obj in _Search(evidence, words, [word, other]).exact(_USUAL, other)
                    if name_of(obj) not in have
                ]
                subject.objects.sort(key=lambda obj: words.all.index(name_of(obj)) if name_of(obj) in words.all else 0)
        subject = subject and _settled(subject, namespace)
    if not subject and not certain and not evidence.wanted:
        subject = _Search(evidence, words, []).anywhere()
        if subject and namespace and not any(name_of(obj) in words.all for obj in subject.objects):
            subject = None  # the namespace's exact name beats a resemblance elsewhere
    missing = [each for each in meant if not certain and each not in map(name_of, subject.objects if subject else [])]
    if missing and not kind_called(missing[0]) and not (subject and missing[0] in subject.guessed):
        hint = near_miss(missing[0], evidence.names("Namespace"))
        return Subject(problem=f"There is no namespace {missing[0]} that I can see from here ({evidence.scope}).{hint}")
    if subject:
        return _placed(subject if subject.url or subject.choices else _settled(subject, home), words)
    unknown = next(
        (
            each
            for each in (*words.subjects, *words.after_in)
            if each in words.unusual and each != word and not kind_called(each)
        ),
        "",
    )
    if namespace or _EVERYWHERE.search(question):
        return Subject(namespace=namespace, unknown=unknown)
    subject = (
        Subject(unknown=unknown) if not earlier or (unknown and unknown != words.all[0]) else about(evidence, earlier)
    )
    subject.named = False
    return subject


def about(evidence: Evidence, refs: Sequence[Ref]) -> Subject:
    """For a target that is already known: the thread's, a button's, or a watcher's."""
    if refs[0].kind == "Namespace":
        return Subject(namespace=refs[0].name)
    refs = [ref for ref in refs if evidence.scope.allows(ref.namespace)]
    kinds = [KINDS.get(ref.kind) or kind_called(ref.kind, evidence.custom_kinds()) for ref in refs]
    found = [evidence.get(kind, ref.namespace, ref.name) for kind, ref in zip(kinds, refs, strict=True) if kind]
    if objects := list(filter(None, found)):
        return Subject(objects)
    return Subject(problem=f"I cannot find {refs[0] if refs else 'that'} any more. Name what to look at.")
