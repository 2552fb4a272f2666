"""Everything that can be asked of a cluster, as values: they can be compared, batched and recorded."""

from dataclasses import dataclass

from agents.cluster.kinds import Kind


@dataclass(frozen=True)
class Get:
    kind: Kind
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind.name} {self.name}" + (f" in {self.namespace}" if self.namespace else "")


@dataclass(frozen=True)
class Select:
    """Whole objects. With no namespace, those of every namespace in scope."""

    kind: Kind
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    limit: int = 0

    def __str__(self) -> str:
        narrowed = " ".join(filter(None, (self.labels, self.fields)))
        place = f" in {self.namespace}" if self.namespace else ""
        return f"{self.kind.plural}{place}" + (f" ({narrowed})" if narrowed else "")


@dataclass(frozen=True)
class Rows:
    """kubectl's columns alone, a fortieth of the bytes.

    Across namespaces the rows do not say where they are from, so they are only leads: whatever is shown
    must come from a `Select` by name, which is held to the scope.
    """

    kind: Kind
    namespace: str = ""

    def __str__(self) -> str:
        return self.kind.plural + (f" in {self.namespace}" if self.namespace else "")


@dataclass(frozen=True)
class Logs:
    namespace: str
    pod: str
    container: str
    previous: bool = False
    lines: int = 200
    since: int = 0

    def __str__(self) -> str:
        return f"{'previous ' * self.previous}logs of {self.pod}/{self.container} in {self.namespace}"

    @property
    def command(self) -> str:
        return f"kubectl logs {self.pod} -c {self.container} -n {self.namespace}" + " --previous" * self.previous


@dataclass(frozen=True)
class Discovery:
    def __str__(self) -> str:
        return "the list of custom kinds"


Query = Get | Select | Rows | Logs | Discovery
