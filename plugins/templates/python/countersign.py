"""Write a Countersign categorizer in Python. wit/plugin.wit says what each word means.

`wit_world` and `componentize_py_types` are generated during the build.
"""

import json
import posixpath
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeVar, cast

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.categorizer import KnownTool
from wit_world.imports import path_facts, types

Category = Literal["read", "create", "update", "delete", "share", "unknown"]
Kind = Literal["missing", "file", "folder", "other"]
T = TypeVar("T")

_EXPECTED: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}


class Invalid(Exception):
    """The call is malformed or unsafe, and is refused without asking. Say what to change."""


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


@dataclass(frozen=True)
class Call:
    """One tool call, and what is known about the server that would run it."""

    tool: str
    arguments: Object
    settings: Object
    roots: list[str]
    home: str | None
    working_directory: str

    def kind(self, path: str) -> Kind | None:
        """What is at a path, or None outside the roots. A relative one starts at the first."""
        if path == "~" or path.startswith("~/"):
            if self.home is None:
                return None
            path = self.home + path[1:]
        whole = posixpath.normpath(posixpath.join(*self.roots[:1], path))
        facts = path_facts.look_up(whole, path_facts.Matching.EXACT)
        return None if facts is None else cast(Kind, facts.kind.name.lower())


@dataclass(frozen=True)
class Tool:
    """A tool, every top-level argument that is understood, and every category it can have."""

    name: str
    arguments: list[str]
    categories: list[Category]


@dataclass(frozen=True)
class Effect:
    """One thing that a call would do, to a `path`, to an `item`, or to nothing with a name."""

    category: Category
    _: KW_ONLY
    path: str | None = None
    """A local path, exactly as the agent typed it."""
    item: list[str] | None = None
    """Anything else, from the widest name to the narrowest."""
    subtree: bool = False
    """Whether it also covers everything beneath."""
    each_time: str | None = None
    """The reason why every such call needs a signature, whatever has been granted."""
    argument: str | None = None
    """The JSON Pointer of the argument that holds `path`. The server is sent the judged path."""
    shows_names: bool = False
    """Whether this read of a folder shows the names beneath it, and no content."""


def export(
    tools: Callable[[Object], list[Tool]],
    categorize: Callable[[Call, list[Effect]], list[Effect]],
) -> type[exports.Categorizer]:
    """The class that the build looks for. Assign it to `Categorizer` in plugin.py."""

    class Exported(exports.Categorizer):
        def tools(self, settings: str) -> list[KnownTool]:
            return _answer(lambda: [_lower_tool(tool) for tool in tools(_parse(settings))])

        def categorize(self, call: types.Call, earlier: list[types.Effect]) -> list[types.Effect]:
            def work() -> list[types.Effect]:
                effects = categorize(_lift_call(call), [_lift_effect(e) for e in earlier])
                return [_lower_effect(effect) for effect in effects]

            return _answer(work)

    return Exported


def _answer(work: Callable[[], T]) -> T:
    """The sandbox has no stderr, so an exception is only seen if it becomes the answer."""
    try:
        return work()
    except Invalid as error:
        raise Err(types.Failure_Invalid(str(error))) from error
    except Exception as error:
        raise Err(types.Failure_Failed(f"{type(error).__name__}: {error}")) from error


def _parse(text: str) -> Object:
    return Object(json.loads(text))


def _lift_call(call: types.Call) -> Call:
    arguments, settings = _parse(call.arguments), _parse(call.settings)
    return Call(call.tool, arguments, settings, call.roots, call.home, call.working_directory)


def _lift_effect(effect: types.Effect) -> Effect:
    operand = effect.operand
    return Effect(
        cast(Category, effect.category.name.lower()),
        path=operand.value if isinstance(operand, types.Operand_Path) else None,
        item=operand.value if isinstance(operand, types.Operand_Item) else None,
        subtree=effect.extent is types.Extent.SUBTREE,
        each_time=effect.each_time,
    )


def _lower_tool(tool: Tool) -> KnownTool:
    categories = [types.Category[category.upper()] for category in tool.categories]
    return KnownTool(tool.name, tool.arguments, categories, [])


def _lower_effect(effect: Effect) -> types.Effect:
    operand: types.Operand
    match effect.path, effect.item:
        case None, None:
            operand = types.Operand_None_()
        case str(path), None:
            operand = types.Operand_Path(path)
        case None, list(item):
            operand = types.Operand_Item(item)
        case _:
            raise TypeError("an effect takes a string as `path` or a list as `item`, not both")
    extent = types.Extent.SUBTREE if effect.subtree else types.Extent.ITSELF
    category = types.Category[effect.category.upper()]
    entries = {"argument": effect.argument, "shows": "names" if effect.shows_names else None}
    extra = [(name, json.dumps(value)) for name, value in entries.items() if value is not None]
    return types.Effect(category, operand, extent, effect.each_time, extra)
