"""Local paths, and what the host tells about a name under the server's roots.

`look_up` and `list_names` are for a categorizer, a resolver or a narrower.
"""

from dataclasses import dataclass
from typing import Literal, cast

from ._host import folder_names, path_facts

Kind = Literal["missing", "file", "folder", "other"]


@dataclass(frozen=True)
class PathFacts:
    kind: Kind
    real: str
    """The path with every link followed."""


def look_up(path: str, *, unicode_equivalent: bool = False) -> PathFacts | None:
    """What is at an absolute path, or None outside the roots. It needs `import path-facts`.

    With `unicode_equivalent`, a missing name stands for the one that has the same NFC form.
    """
    matching = path_facts.Matching["UNICODE_EQUIVALENT" if unicode_equivalent else "EXACT"]
    facts = path_facts.look_up(path, matching)
    return None if facts is None else PathFacts(cast(Kind, facts.kind.name.lower()), facts.real)


def list_names(folder: str) -> list[str] | None:
    """The sorted names in a folder, or None outside the roots. It needs `import folder-names`."""
    return folder_names.list_names(folder)


def join(base: str, path: str) -> str:
    """`path` from the absolute folder `base`, without `.`, `..` or spare slashes."""
    names: list[str] = []
    for name in (path if path.startswith("/") else f"{base}/{path}").split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    return "/" + "/".join(names)


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies beneath it. Both are as `join` gives them."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
