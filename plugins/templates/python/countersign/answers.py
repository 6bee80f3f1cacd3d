"""What a resolver, a narrower, a reader and a preparer answer."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from .calls import Call
from .content import Argument


@dataclass(frozen=True)
class Change:
    """A change to a local file, which the host draws as a diff."""

    path: str
    """The file, as in one of the call's effects."""
    _: KW_ONLY
    new: str
    """The JSON Pointer of the argument that holds the new text."""
    old: str | None = None
    """The JSON Pointer of the text that it replaces. Without this, it replaces the whole file."""


@dataclass(frozen=True)
class Outline:
    """What a person sees beside the effects and the arguments."""

    summary: str = ""
    """What will happen, in one short sentence."""
    _: KW_ONLY
    fields: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    """Labels and values, the most important first."""
    changes: Sequence[Change] = ()
    code: str | None = None
    """The JSON Pointer of a command, a script or a patch, to be shown line by line."""


@dataclass(frozen=True)
class Narrowing:
    """How the restricted files can be left out of a call."""

    how: Literal["unaffected", "arguments", "filter", "impossible"]
    _: KW_ONLY
    arguments: Mapping[str, object] = field(default_factory=dict)
    """For `arguments`: all the arguments of a call that does the same without those files."""
    advice: str | None = None
    """For `impossible`: which call would pass."""

    @classmethod
    def with_argument(cls, call: Call, name: str, value: object) -> "Narrowing":
        """The call's own arguments, with one of them set to this value."""
        return cls("arguments", arguments={**call.arguments.values, name: value})


@dataclass(frozen=True)
class Source:
    """Whose data a read would see."""

    account: str
    """The account as the service names it now."""
    revision: str
    """Changes when the same call would come to mean another source, and not with its content."""


@dataclass(frozen=True)
class ToolResult:
    """What a read returns to the agent. A reader may return a plain string instead."""

    content: Sequence[Mapping[str, object]]
    """MCP content blocks."""
    _: KW_ONLY
    structured: Mapping[str, object] | None = None
    is_error: bool = False

    @classmethod
    def text(cls, *texts: str) -> "ToolResult":
        """One block for each text."""
        return cls([{"type": "text", "text": text} for text in texts])

    @classmethod
    def error(cls, text: str) -> "ToolResult":
        """The read ran, and went wrong in a way that the agent can act on."""
        return cls(cls.text(text).content, is_error=True)


@dataclass(frozen=True)
class RemoteChange:
    """A change to a text that the service holds, which the host draws as a diff."""

    item: list[str]
    """One of the call's writes must be on this item, or on what holds it."""
    _: KW_ONLY
    before: bytes | str | None
    """What it holds now, or None if it is new."""
    after: bytes | str | Argument | None
    """What it will hold, or None if it is deleted."""


@dataclass(frozen=True)
class Preparation:
    """What a write needed to know first."""

    value: object
    """Any JSON value. The planner gets it as `call.prepared`, and the person signs it."""
    _: KW_ONLY
    changes: Sequence[RemoteChange] = ()
