"""What a provider offers, and what it needs the person to trust."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from .http import Pairs


@dataclass(frozen=True)
class Route:
    """Somewhere that the provider's requests may go."""

    origin: str
    """Scheme, host and port: `https://api.example.com`."""
    prefix: str
    """The path that requests must lie under: `/v2`."""
    _: KW_ONLY
    read_posts: Sequence[str] = ()
    """Whole paths where a POST only reads, such as `/v2/search`."""
    encoded_slashes: bool = False
    """Allows `%2F` inside a segment of the path."""
    forms: bool = False
    """Allows a `multipart/form-data` body."""
    parameters: Sequence[str] = ()
    """Allows parameters, such as `key`, which on other services would change the identity."""
    resumable_uploads: bool = False
    """Allows an upload whose content goes to the address that its first request returns."""
    scopes: Sequence[str] = ()
    """The OAuth scopes that open the route. An account needs one of them."""


@dataclass(frozen=True)
class Token:
    """The person pastes a token, which the host sends in this header after this prefix."""

    header: str = "Authorization"
    prefix: str = "Bearer "


@dataclass(frozen=True, kw_only=True)
class OAuth:
    """The person signs in with a browser, by OAuth 2.0's authorization code."""

    authorization_url: str
    token_url: str
    scopes: Sequence[str] = ()
    parameters: Pairs = ()
    """Further parameters of the authorization request."""


@dataclass(frozen=True)
class Declaration:
    version: str
    """The provider's own version, which is part of what a person signs."""
    tools: Sequence[Mapping[str, object]]
    """MCP `Tool` objects, each with `name`, `description` and `inputSchema`."""
    _: KW_ONLY
    routes: Sequence[Route] = ()
    sign_in: Token | OAuth | None = None
