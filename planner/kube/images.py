"""The name of a container image."""

import re
from typing import NamedTuple, Self

_REPOSITORY = re.compile(r"(\w[\w.-]*(:[0-9]+)?/)?\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


class Image(NamedTuple):
    #: With its registry, if it names one.
    repository: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, text: str) -> Self:
        rest, _, digest = text.partition("@")
        home, slash, last = rest.rpartition("/")
        name, _, tag = last.partition(":")
        return cls(home + slash + name, tag, digest)

    @property
    def name(self) -> str:
        """The last part of the repository, which outlasts a move to another registry."""
        return self.repository.rpartition("/")[2]

    @property
    def home(self) -> str:
        """All before the name."""
        return self.repository.rpartition("/")[0]

    @property
    def registry(self) -> str:
        """Empty if it names none. As for a container runtime, a host has a dot or a port."""
        first, slash, _ = self.repository.partition("/")
        return first if slash and ("." in first or ":" in first or first == "localhost") else ""

    @property
    def is_valid(self) -> bool:
        return bool(_REPOSITORY.fullmatch(self.repository))

    @property
    def address(self) -> str:
        """Its repository in full, as a container runtime completes it."""
        path = self.repository.removeprefix(f"{self.registry}/")
        if self.registry not in ("", "docker.io", "index.docker.io"):
            return self.repository
        return f"docker.io/{path}" if "/" in path else f"docker.io/library/{path}"

    def shown(self, short: bool = False) -> str:
        """Without the digest and, if `short`, without the home."""
        name = self.name if short else self.repository
        return f"{name}:{self.tag}" if self.tag else name
