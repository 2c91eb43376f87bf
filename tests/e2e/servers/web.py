"""The tracker over streamable HTTP on the loopback, with a token or with a sign-in. It prints its address."""

import json
import secrets
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlparse

Json = dict[str, Any]


def serve(folder: Path, flags: list[str], answer: Callable[[Json, Callable[[Json], None]], None]) -> None:
    """The file `token` holds the one token that it takes, if it wants any."""
    token, refresh = folder / "token", folder / "refresh"

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status: int, body: object = None, headers: Json | None = None) -> None:
            data = b"" if body is None else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **(headers or {}),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def do_GET(self) -> None:
            address = urlparse(self.path)
            if address.path.startswith("/.well-known/oauth-protected-resource"):
                self.reply(200, {"resource": f"{origin}/mcp", "authorization_servers": [origin]})
            elif address.path == "/.well-known/oauth-authorization-server":
                names = {"authorization": "authorize", "token": "token", "registration": "register"}
                endpoints = {f"{name}_endpoint": f"{origin}/{path}" for name, path in names.items()}
                self.reply(200, {"issuer": origin, "code_challenge_methods_supported": ["S256"], **endpoints})
            elif address.path == "/authorize":
                query = parse_qs(address.query)
                back = urlencode({"code": "granted", "state": query["state"][0]})
                self.reply(302, headers={"Location": f"{query['redirect_uri'][0]}?{back}"})
            else:
                self.reply(405)

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/register":
                self.reply(201, {"client_id": "desk", "redirect_uris": json.loads(body)["redirect_uris"]})
            elif self.path == "/token":
                self.grant(parse_qs(body))
            elif self.path == "/moved":
                self.reply(307, headers={"Location": "/mcp"})
            elif token.exists() and self.headers["Authorization"] != f"Bearer {token.read_text()}":
                self.reply(401, headers={"WWW-Authenticate": "Bearer"})
            else:
                self.converse(json.loads(body))

        def grant(self, form: dict[str, list[str]]) -> None:
            """The tokens are longer than one entry of a keyring on Windows, and each refresh token works once."""
            if "refresh_token" in form and form["refresh_token"] != [refresh.read_text()]:
                self.reply(400, {"error": "invalid_grant"})
                return
            tokens = {"access_token": secrets.token_hex(1500), "refresh_token": secrets.token_hex(16)}
            token.write_text(tokens["access_token"])
            refresh.write_text(tokens["refresh_token"])
            self.reply(200, {"token_type": "bearer", "expires_in": 3600, **tokens})

        def converse(self, message: Json) -> None:
            if "id" in message and "--stream" in flags:
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                answer(message, lambda it: self.event(json.dumps(it)))
                return
            sent: list[Json] = []
            answer(message, sent.append)
            self.reply(200, sent[-1]) if sent else self.reply(202)

        def event(self, data: str) -> None:
            self.wfile.write(f"data: {data}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    origin = f"http://127.0.0.1:{server.server_port}"
    print(f"{origin}/mcp", flush=True)
    server.serve_forever()
