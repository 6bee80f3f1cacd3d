"""Reading the local files that an allowed call covers. For a reader, with `import file-read`."""

from dataclasses import dataclass
from typing import cast

from ._host import ask, file_read
from .paths import Kind

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    """A link is `other`."""
    size: int


def read(path: str, offset: int = 0, length: int | None = None) -> bytes:
    """The file at an absolute path, from `offset` to its end, or `length` bytes at most."""
    if length is not None:
        return ask(lambda: file_read.read(path, offset, length))
    chunks = [read(path, offset, _CHUNK)]
    while len(chunks[-1]) == _CHUNK:
        chunks.append(read(path, offset + len(chunks) * _CHUNK, _CHUNK))
    return b"".join(chunks)


def list_folder(path: str) -> list[Entry]:
    """The entries of the folder at an absolute path, sorted by name."""
    entries = ask(lambda: file_read.list_folder(path))
    return [Entry(entry.name, cast(Kind, entry.kind.name.lower()), entry.size) for entry in entries]
