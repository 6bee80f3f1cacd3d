#!/usr/bin/env python3
"""Fails if modules of one crate under host/ import each other in a circle.

A module depends on each module that it names by path, and on each one that defines a name which it
takes from a re-export. A `mod` line alone is no import, and unit tests are left out.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

HOST = Path(__file__).resolve().parents[2] / "host"
USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")

Module = tuple[str, ...]


def code_of(file: Path) -> str:
    """The source without its comments, its unit tests and the paths in `pub(in ...)`."""
    source = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", file.read_text())[0]
    return re.sub(r"^\s*//.*|(?<=pub)\(in [\w:]+\)", "", source, flags=re.MULTILINE)


def paths_in(tree: str) -> Iterator[Module]:
    """Each path of a `use` tree: `a::{b, c::d}` gives `a::b` and `a::c::d`."""
    open_groups: list[Module] = [()]
    path: Module = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            open_groups.append(open_groups[-1] + path)
        elif token in ",}":
            if path:
                yield open_groups[-1] + path
            if token == "}":
                open_groups.pop()
        else:
            path += (token,)
            continue
        path = ()


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            module = file.relative_to(source).with_suffix("").parts
            self.code[() if module in [("lib",), ("main",)] else module] = code_of(file)

    def uses(self, module: Module, *, public: bool) -> Iterator[Module]:
        for visibility, tree in USE.findall(self.code[module]):
            if bool(visibility) == public:
                yield from paths_in(tree)

    def definer(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names in `module`, if it is in this crate."""
        if path[0] == "crate":
            module, path = (), path[1:]
        elif path[0] not in ("super", "self") and (*module, path[0]) not in self.code:
            return None
        for name in path:
            if name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            elif name != "self":
                imports = [*self.uses(module, public=True), *self.uses(module, public=False)]
                origin = next((found for found in imports if found[-1] == name), None)
                return module if origin is None else self.definer(module, origin)
        return module

    def imports(self, module: Module) -> set[Module]:
        inline = INLINE_PATH.findall(USE.sub("", self.code[module]))
        paths = [*self.uses(module, public=False), *(tuple(path.split("::")) for path in inline)]
        definers = (self.definer(module, path) for path in paths)
        return {found for found in definers if found is not None and found != module}

    def circles(self) -> Iterator[list[Module]]:
        graph = {module: self.imports(module) for module in sorted(self.code)}
        while True:
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                circle = error.args[1][::-1]
                yield circle
                graph[circle[0]].discard(circle[1])


def main() -> int:
    circles = [
        f"{source.parent.name}: " + " -> ".join("::".join(module) or "(root)" for module in circle)
        for source in sorted(HOST.glob("*/src"))
        for circle in Crate(source).circles()
    ]
    print("\n".join(circles) or "No modules import each other in a circle.")
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main())
