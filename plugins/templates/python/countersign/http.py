"""HTTP requests. A planner returns them, and a reader or a preparer may `send` them.

The host adds the account's credential, which the plugin never sees.
"""

import json
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal
from urllib.parse import quote

from ._host import ask, http_read, http_types
from .answers import ToolResult
from .content import Content, Part, json_parts, parts
from .errors import Failed, Invalid

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Pairs = Mapping[str, str] | Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    method: Method
    url: str
    """The origin and a percent-encoded path, with no query. It must lie on a trusted route."""
    _: KW_ONLY
    query: Pairs = ()
    """The host encodes these."""
    headers: Pairs = ()
    body: Content = b""
    json: object = None
    """In place of `body`: a value to send as JSON, with its `content-type`."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: list[tuple[str, str]]
    """Their names are in lower case."""
    body: bytes

    @property
    def ok(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300

    def header(self, name: str) -> str | None:
        return next((value for known, value in self.headers if known == name.lower()), None)

    def text(self) -> str:
        """The body as UTF-8, with U+FFFD for what is not."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """The JSON body of a success. Any other response raises `Failed`."""
        if not self.ok:
            raise Failed(self._complaint())
        try:
            return json.loads(self.text())
        except ValueError as error:
            raise Failed(f"the service's reply is not JSON: {error}") from None

    def result(self) -> ToolResult:
        """The body as a tool's result, which is an error unless the status is 2xx."""
        return ToolResult.text(self.text()) if self.ok else ToolResult.error(self._complaint())

    def _complaint(self) -> str:
        return f"the service answered {self.status}: {self.text()}"


def segment(name: str) -> str:
    """An id from the agent as one segment of a URL's path, so that it can name nothing else."""
    if name in ("", ".", "..") or any(character in name for character in "/\\%;"):
        raise Invalid("an id cannot be empty, `.` or `..`, or hold / \\ % or ;")
    return quote(name, safe="")


def segments(path: str) -> str:
    """A path from the agent, such as `docs/a b.md`, as segments of a URL's path."""
    return "/".join(map(segment, path.split("/")))


def decode_base64(text: str) -> bytes:
    """The bytes of a reply's base64 text, which may be unpadded, URL-safe or broken into lines."""
    bare = "".join(text.split()).rstrip("=")
    try:
        return b64decode(bare + "=" * (-len(bare) % 4), altchars="-_", validate=True)
    except ValueError as error:
        raise Failed(f"the service's reply is not base64: {error}") from None


def send(request: Request) -> Response:
    """Sends a GET, or a POST to a path that is trusted as a read. It needs `import http-read`."""
    send_request = http_read.send
    head, body = split(request)
    response = ask(lambda: send_request(head, b"".join(map(_bytes, body))))
    return Response(response.status, response.headers, response.body)


def get(url: str, *, query: Pairs = (), headers: Pairs = ()) -> Response:
    return send(Request("GET", url, query=query, headers=headers))


def pairs(given: Pairs) -> list[tuple[str, str]]:
    """The names and values in order. The bindings would trap on a value that is not a string."""
    listed = list(given.items() if isinstance(given, Mapping) else given)
    for name, value in listed:
        if not isinstance(value, str):
            raise TypeError(f"the value of `{name}` must be a string")
    return listed


def split(request: Request) -> "tuple[http_types.Request, list[Part]]":
    """The request as the host takes it: its head, and the parts of its body."""
    headers, body = pairs(request.headers), parts(request.body)
    if request.json is not None:
        if body:
            raise TypeError("a request takes `body` or `json`, not both")
        body = json_parts(request.json)
        if not any(name.lower() == "content-type" for name, _ in headers):
            headers.append(("content-type", "application/json"))
    method = http_types.Method[request.method]
    return http_types.Request(method, request.url, pairs(request.query), headers), body


def _bytes(part: Part) -> bytes:
    if not isinstance(part, bytes | str):
        raise TypeError("only a plan's body can hold an `Argument`, a `File` or a `Base64`")
    return part.encode() if isinstance(part, str) else part
