"""A categorizer's answers: the tools that it knows, and what a call would do."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

Category = Literal["read", "create", "update", "delete", "share", "connect", "execute", "unknown"]

NOT_KNOWN = "?"
"""The value of a fact that cannot be known before the call runs. Give it, and omit no fact."""

Git = (
    Literal["store", "status", "unstaged", "staged", "history"]
    | tuple[Literal["diff", "show", "checkout"], str]
    | tuple[Literal["add"], list[str]]
)
"""What git does in a repository: a word, or a word with its revision or pathspecs."""


@dataclass(frozen=True)
class Tool:
    """A tool, every top-level argument that is understood, and every category it can have."""

    name: str
    arguments: list[str]
    categories: list[Category]
    _: KW_ONLY
    facts: Sequence[str] = ()
    """The names of the facts that its effects can carry."""
    definition: str | None = None
    """`sha256:…`. The tool is known only while the server's definition has this digest."""


@dataclass(frozen=True)
class Branches:
    """Which branches of a repository an effect changes. The host finds their names."""

    folder: str
    """The absolute path in which git starts."""
    which: Literal["current", "all", "pushed"]
    _: KW_ONLY
    checkouts: Sequence[str] = ()
    """What the call checks out first, in order."""
    remote: str | None = None
    """The remote of a push, if the call names one."""
    source: str | None = None
    """What is pushed, if the call gives it no destination."""


@dataclass(frozen=True)
class Effect:
    """One thing that a call would do, to a `path`, to an `item`, or to nothing with a name."""

    category: Category
    _: KW_ONLY
    path: str | None = None
    """A local path, exactly as the agent typed it."""
    item: list[str] | None = None
    """Anything else, from the widest name to the narrowest."""
    site: tuple[str, int] | None = None
    """For `connect`: the host and the port."""
    program: list[str] | None = None
    """For `execute`: the program and its subcommands, which reach the audit log."""
    subtree: bool = False
    """Whether it also covers everything beneath."""
    each_time: str | None = None
    """The reason why every such call needs a signature, whatever has been granted."""
    facts: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For policy, under names that the tool declares. They are logged, so they hold no content."""
    argument: str | None = None
    """The JSON Pointer of the argument that holds `path`. The server is sent the judged path."""
    shows_names: bool = False
    """Whether this read of a folder shows the names beneath it, and no content."""
    shows_files: bool = False
    """Whether this read of an item shows what the files in it hold, as a remote diff does."""
    no_follow: bool = False
    """Whether the server acts on a link itself, and not on its target."""
    not_moved: bool = False
    """Whether this delete is no part of a move, although the call also writes another path."""
    mentions: Sequence[str] = ()
    """For `execute` or `unknown`: the absolute paths that the call's words could stand for."""
    commands: Sequence[list[str]] = ()
    """The programs that the call runs, if its effects say all that they do."""
    git: Git | None = None
    """What git does in the repository whose working tree `path` is."""
    branches: Branches | None = None
    """Has the host repeat the effect for each of these branches, with the fact `branch`."""
