"""The generated bindings. The build makes only those that wit/roles.wit asks for.

A missing one fails when the plugin first uses it, and says which line to add.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from componentize_py_types import Err

from .errors import Failed

T = TypeVar("T")


class _Missing:
    def __init__(self, interface: str) -> None:
        self._interface = interface.replace("_", "-")

    def __getattr__(self, _name: str) -> object:
        raise Failed(f"add `import {self._interface};` to wit/roles.wit, and build again")


def _load(package: str, interface: str) -> object:
    with suppress(ModuleNotFoundError):
        return import_module(f"wit_world.{package}.{interface}")
    return _Missing(interface)


if TYPE_CHECKING:
    from wit_world.exports import (
        categorizer,
        narrower,
        planner,
        preparer,
        provider,
        reader,
        resolver,
        sequence_planner,
    )
    from wit_world.imports import (
        file_read,
        folder_names,
        http_read,
        http_types,
        path_facts,
        types,
    )
else:
    categorizer = _load("exports", "categorizer")
    narrower = _load("exports", "narrower")
    planner = _load("exports", "planner")
    preparer = _load("exports", "preparer")
    provider = _load("exports", "provider")
    reader = _load("exports", "reader")
    resolver = _load("exports", "resolver")
    sequence_planner = _load("exports", "sequence_planner")
    file_read = _load("imports", "file_read")
    folder_names = _load("imports", "folder_names")
    http_read = _load("imports", "http_read")
    http_types = _load("imports", "http_types")
    path_facts = _load("imports", "path_facts")
    types = _load("imports", "types")

__all__ = [
    "ask",
    "categorizer",
    "file_read",
    "folder_names",
    "http_read",
    "http_types",
    "narrower",
    "path_facts",
    "planner",
    "preparer",
    "provider",
    "reader",
    "resolver",
    "sequence_planner",
    "to_json",
    "types",
]


def ask(question: Callable[[], T]) -> T:
    """Calls a host function, and raises its refusal as `Failed`."""
    try:
        return question()
    except Err as error:
        raise Failed(error.value) from None


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
