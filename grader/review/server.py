"""`grade review`: the marking page and the results folder's pages, on loopback behind a token."""

import getpass
import secrets
import sys
import urllib.parse
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from grader import pages
from grader.errors import GradeError
from grader.limits import MB
from grader.pages.publish import publish
from grader.record import opening
from grader.review.desk import Desk, Request

TEMPLATES = [Path(__file__).with_name("templates"), Path(pages.__file__).with_name("templates")]


class Review(ThreadingHTTPServer):
    desk: Desk | None = None  # until the port is ours
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, folder: Path, port: int, marker: str | None) -> None:
        self.record, self.token = opening.open_record(folder), secrets.token_urlsafe(24)
        self.marker = marker or getpass.getuser()
        self.templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
        publish(self.record)  # marks.json may have been edited by hand
        super().__init__(("127.0.0.1", port), Handler)
        self.desk = Desk(self.record)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.token}/"

    def page(self) -> bytes:
        template = self.templates.get_template("marking.html")
        return template.render(marker=self.marker, nonce=secrets.token_urlsafe(16)).encode()

    def server_close(self) -> None:
        super().server_close()
        if self.desk:
            self.desk.close()


class Handler(BaseHTTPRequestHandler):
    server: Review
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if (path := self._path()) is None:
            return
        assert self.server.desk
        is_view = path in ("index.html", f"feedback/{Path(path).name}")
        try:
            if is_view:
                self.server.desk.publisher.catch_up()
            if not path:
                self._send(HTTPStatus.OK, self.server.page())
            elif is_view and (self.server.record.folder / path).is_file():
                self._send(HTTPStatus.OK, (self.server.record.folder / path).read_bytes())
            else:
                self._send(HTTPStatus.NOT_FOUND, b"There is no such page.", "text/plain")
        except (GradeError, OSError) as error:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, str(error).encode(), "text/plain")

    def do_POST(self) -> None:
        if (path := self._path()) is None:
            return
        assert self.server.desk
        try:
            length = int(self.headers.get("Content-Length", 0))
            if path != "desk" or not 0 <= length <= MB:
                raise ValueError("There is no such edit.")
            reply = self.server.desk.reply(msgspec.json.decode(self.rfile.read(length), type=Request))
        except (ValueError, GradeError, OSError) as error:
            self._send(HTTPStatus.BAD_REQUEST, str(error).encode(), "text/plain")
        else:
            self._send(HTTPStatus.OK, reply, "application/json")

    def _path(self) -> str | None:
        """What follows the token."""
        token, _, rest = self.path.partition("?")[0].removeprefix("/").partition("/")
        if secrets.compare_digest(token.encode(), self.server.token.encode()):
            return urllib.parse.unquote(rest)
        self._send(HTTPStatus.FORBIDDEN, b"Open the address that `grade review` printed.", "text/plain")
        return None

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/html") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass  # each line would hold the token
