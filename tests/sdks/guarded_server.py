"""A server made with the official Python MCP SDK, behind that SDK's own OAuth server.

It serves on the listening socket that is its standard input: streamable HTTP at /mcp, or with --sse
the transport of 2024 at /sse. A sign-in needs no password. A test changes the server by a request
to /test/expire, /test/revoke or /test/demand-admin.
"""

import secrets
import socket
import sys
import time

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from pydantic import AnyHttpUrl
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import Response
from starlette.types import Receive, Scope, Send


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """Keeps everything in memory. A refresh token is good for one use."""

    def __init__(self) -> None:
        self.clients: dict[str, Client] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}

    async def get_client(self, client_id: str) -> Client | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        code = secrets.token_hex()
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 600,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue(client, authorization_code.scopes, authorization_code.resource)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self.issue(client, scopes, refresh_token.resource)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access.pop(token.token, None)
        self.refresh.pop(token.token, None)

    def issue(self, client: Client, scopes: list[str], resource: str | None) -> OAuthToken:
        access, refresh = (f"s3cr3t-{secrets.token_hex()}" for _ in range(2))
        self.access[access] = AccessToken(
            token=access, client_id=client.client_id, scopes=scopes, resource=resource
        )
        self.refresh[refresh] = RefreshToken(
            token=refresh, client_id=client.client_id, scopes=scopes, resource=resource
        )
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(scopes)
        )


listener = socket.socket(fileno=0)
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
is_sse = "--sse" in sys.argv
path = "/sse" if is_sse else "/mcp"
provider = Provider()
server = MCPServer(
    "guarded",
    log_level="WARNING",
    auth_server_provider=provider,
    auth=AuthSettings(
        issuer_url=AnyHttpUrl(origin),
        resource_server_url=AnyHttpUrl(origin + path),
        validate_token_resource=True,
        required_scopes=["notes"],
        client_registration_options=ClientRegistrationOptions(enabled=True),
    ),
)
notes: list[str] = []


@server.tool()
def add_note(text: str) -> str:
    """Adds a note, and repeats the caller's token."""
    notes.append(text)
    token = get_access_token()
    return f"note {len(notes)}, by {token and token.token}"


usual = server.sse_app() if is_sse else server.streamable_http_app()
for_admins = AuthenticationMiddleware(
    RequireAuthMiddleware(usual, ["admin"]), BearerAuthBackend(ProviderTokenVerifier(provider))
)
changes: set[str] = set()


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    asked = scope.get("path", "")
    if asked.startswith("/test/"):
        changes.add(asked)
        if asked == "/test/expire":
            for token in provider.access.values():
                token.expires_at = 1
        if asked == "/test/revoke":
            provider.access.clear()
            provider.refresh.clear()
        await Response()(scope, receive, send)
    elif asked == path and "/test/demand-admin" in changes and is_signed(scope):
        await for_admins(scope, receive, send)
    else:
        await usual(scope, receive, send)


def is_signed(scope: Scope) -> bool:
    return any(name == b"authorization" for name, _ in scope["headers"])


uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
