"""A FastMCP server behind OAuth: its own in-memory authorization server, or the one that the argument names."""

import os
import sys

from fastmcp import FastMCP
from fastmcp.server.auth import RemoteAuthProvider
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from fastmcp.server.auth.providers.jwt import JWTVerifier
from mcp.server.auth.settings import ClientRegistrationOptions

port = int(os.environ["PORT"])
base = f"http://127.0.0.1:{port}"
if sys.argv[1:]:
    issuer = sys.argv[1]
    verifier = JWTVerifier(jwks_uri=f"{issuer}/jwks", issuer=issuer, audience=f"{base}/mcp", required_scopes=["mcp"])
    auth = RemoteAuthProvider(token_verifier=verifier, authorization_servers=[issuer], base_url=base)
else:
    auth = InMemoryOAuthProvider(base_url=base, client_registration_options=ClientRegistrationOptions(enabled=True))
app = FastMCP("oauth-app", auth=auth)


@app.tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


app.run(transport="http", host="127.0.0.1", port=port, show_banner=False)
