"""A tool call, and typed access to its arguments."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import paths
from .errors import Invalid
from .resources import Item, Operand, Resource

T = TypeVar("T")

_EXPECTED: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}


@dataclass(frozen=True)
class Object:
    """The arguments or the settings. `null` counts as absent.

    A value of the wrong type is invalid, never a default, because the server might make
    something else of it.
    """

    values: dict[str, object]

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self.values.get(name)
        # Not `isinstance`, to which True is a whole number.
        if value is None or type(value) is kind:
            return value
        raise Invalid(f"`{name}` must be {_EXPECTED.get(kind, kind.__name__)}")

    def required(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise Invalid(f"`{name}` is missing; it must be {_EXPECTED.get(kind, kind.__name__)}")
        return value

    def list_of(self, name: str, kind: type[T]) -> list[T]:
        """A required list in which each entry has this type."""
        entries = self.required(name, list)
        if any(type(entry) is not kind for entry in entries):
            expected = _EXPECTED.get(kind, kind.__name__)
            raise Invalid(f"`{name}` must be a list in which each entry is {expected}")
        return entries


@dataclass(frozen=True)
class Call:
    """One tool call, and what is known about the server that would run it."""

    tool: str
    arguments: Object
    settings: Object
    roots: list[str]
    home: str | None
    working_directory: str
    prepared: Any = None
    """For a planner: the JSON value that this plugin's preparer gave, if it ran."""
    steps_done: list[str] = field(default_factory=list)
    """For a preparer or a planner: the steps that ran when an identical call stopped half-way."""
    command: list[str] = field(default_factory=list)
    """The server's command line, with credentials masked. Empty if it is not a program."""
    variables: list[str] = field(default_factory=list)
    """The names of the environment variables that may be set for that program."""

    def absolute(self, path: str) -> str:
        """`~` is the home folder, and a relative path starts at the first root."""
        if "\0" in path:
            raise Invalid("a path may not hold a NUL character")
        if path == "~" or path.startswith("~/"):
            if self.home is None:
                raise Invalid(f"`{path}` starts with `~` and this server has no home folder")
            path = self.home + path[1:]
        if not path.startswith("/") and not self.roots:
            raise Invalid(f"`{path}` is relative and this server has no root; use an absolute path")
        return paths.join(self.roots[0] if self.roots else "/", path)

    def resolve(self, operand: Operand, account: str | None = None) -> Resource:
        """The default resolution: a path is made absolute, and an item is put in `account`."""
        if isinstance(operand, str):
            return self.absolute(operand)
        return None if operand is None else Item(operand, account)

    def kind(self, path: str) -> paths.Kind | None:
        """What is at a path as typed, or None outside the roots. It needs `import path-facts`."""
        try:
            facts = paths.look_up(self.absolute(path))
        except Invalid:
            return None
        return None if facts is None else facts.kind
