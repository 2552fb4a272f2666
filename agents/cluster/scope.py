"""What a channel, an approver or a terminal may see. It comes from configuration and nowhere else."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Scope:
    namespaces: tuple[str, ...] = ()
    cluster_wide: bool = False

    def allows(self, namespace: str) -> bool:
        """The empty namespace stands for cluster-wide objects."""
        if not namespace:
            return self.cluster_wide
        return any(fnmatchcase(namespace, pattern) for pattern in self.namespaces)

    @property
    def literal(self) -> list[str]:
        return [name for name in self.namespaces if "*" not in name]

    def __str__(self) -> str:
        return ", ".join(self.namespaces) or "no namespace"


EVERYTHING = Scope(("*",), cluster_wide=True)
