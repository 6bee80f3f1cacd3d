"""The things that the host can do for a provider's write."""

from dataclasses import dataclass

from .content import Content
from .http import Request


@dataclass(frozen=True)
class WriteFile:
    """Makes or replaces a file. The call needs a `create` or `update` effect on it."""

    path: str
    body: Content


@dataclass(frozen=True)
class MovePath:
    """The call needs `delete` on the source, and `create` or `update` on the destination."""

    source: str
    destination: str


@dataclass(frozen=True)
class DeletePath:
    """The call needs a `delete` effect on it, with `subtree` for a folder that is not empty."""

    path: str


Plan = Request | WriteFile | MovePath | DeletePath


@dataclass(frozen=True)
class Step:
    """One request of a sequence."""

    name: str
    """What it does, with no content. The host remembers by this name that the step ran."""
    request: Request
