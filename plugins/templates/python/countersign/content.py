"""The bytes that a plan sends or writes."""

from collections.abc import Iterator
from dataclasses import dataclass

from ._host import to_json


@dataclass(frozen=True)
class Argument:
    """The string at this JSON Pointer in the arguments. This spares copying a large value."""

    pointer: str


@dataclass(frozen=True)
class File:
    """The content of the local file at this absolute path. The call needs a `read` effect on it."""

    path: str


@dataclass(frozen=True)
class Base64:
    """In a step's `body`, or as a value in its `json`: this content, which the host encodes."""

    content: bytes | str | Argument | File


Part = bytes | str | Argument | File | Base64

Content = Part | list[Part]
"""One part, or several one after another. A string is sent as UTF-8."""


def parts(content: Content) -> list[Part]:
    if isinstance(content, list):
        return content
    return [] if content in ("", b"") else [content]


def json_parts(value: object) -> list[Part]:
    """The value as JSON text, which is cut wherever it holds a `Base64`."""
    joined: list[Part] = []
    texts: list[str] = []
    for piece in _json_pieces(value):
        if isinstance(piece, str):
            texts.append(piece)
        else:
            joined += ["".join(texts), piece]
            texts = []
    return [*joined, "".join(texts)]


def _json_pieces(value: object) -> Iterator[str | Base64]:
    if isinstance(value, Base64):
        yield from ('"', value, '"')
    elif isinstance(value, dict):
        yield "{"
        for index, (name, member) in enumerate(value.items()):
            yield f"{',' if index else ''}{to_json(str(name))}:"
            yield from _json_pieces(member)
        yield "}"
    elif isinstance(value, list | tuple):
        yield "["
        for index, entry in enumerate(value):
            yield "," if index else ""
            yield from _json_pieces(entry)
        yield "]"
    else:
        yield to_json(value)
