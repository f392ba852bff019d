"""`grade review`: the marking page and the results folder's pages, on loopback. A token in the path says who asks."""

import getpass
import secrets
from pathlib import Path

import flask
import jinja2
import msgspec
from cheroot import wsgi

from grader import pages
from grader.errors import GradeError
from grader.limits import MB
from grader.pages.publish import publish
from grader.record import opening
from grader.review.desk import Desk, Request
from grader.review.scope import Outside
from grader.review.shares import Share

TEMPLATES = [Path(__file__).with_name("templates"), Path(pages.__file__).with_name("templates")]
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
NO_LINK = "This link opens nothing. Use the address that `grade review` printed, or ask for a new link."
THREADS = 16


class Review:
    def __init__(self, folder: Path, port: int, marker: str | None, address: str | None = None) -> None:
        """`address` is where a proxy makes it known to markers."""
        record = opening.open_record(folder)
        publish(record)  # marks.json may have been edited by hand
        self.desk = Desk(record)
        application = _application(self.desk, marker or getpass.getuser(), address or "")
        self.server = wsgi.Server(("127.0.0.1", port), application, THREADS, request_queue_size=64, shutdown_timeout=1)
        try:
            self.server.prepare()
        except OSError:
            self.desk.close()
            raise GradeError(f"Port {port} is in use, or not yours to use. Choose another with --port.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server.bind_addr[1]}/{self.desk.links.own_token}/"

    def serve(self) -> None:
        self.server.serve()

    def close(self) -> None:
        self.server.stop()
        self.desk.close()


def _application(desk: Desk, marker: str, address: str) -> flask.Flask:
    application = flask.Flask(__name__, static_folder=None)
    application.config["MAX_CONTENT_LENGTH"] = MB
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)

    def share_of(token: str) -> Share:
        return desk.links.share_of(token) or flask.abort(_text(NO_LINK, 403))

    @application.get("/<token>/", strict_slashes=False)
    def page(token: str) -> str | flask.Response:
        share = share_of(token)
        if not flask.request.path.endswith("/"):  # by a relative address, since only the proxy knows its own
            return flask.Response(status=308, headers={"Location": f"{token}/"})
        hides_names = share.name in desk.links.read().hide_names
        start = {"share": msgspec.to_builtins(share), "address": address, "hidesNames": hides_names}
        return templates.get_template("marking.html").render(
            marker=marker, start=start, nonce=secrets.token_urlsafe(16)
        )

    @application.get("/<token>/<path:name>")
    def view(token: str, name: str) -> flask.Response:
        content = desk.published(name, share_of(token))
        return (
            _text("There is no such page.", 404) if content is None else flask.Response(content, mimetype="text/html")
        )

    @application.post("/<token>/desk")
    def reply(token: str) -> flask.Response:
        share = share_of(token)
        request = msgspec.json.decode(flask.request.get_data(), type=Request)
        return flask.Response(desk.reply(request, share), mimetype="application/json")

    application.register_error_handler(Outside, lambda error: _text(str(error), 403))
    for kind in (ValueError, GradeError, OSError):
        application.register_error_handler(kind, lambda error: _text(str(error), 400))
    application.register_error_handler(404, lambda _: _text(NO_LINK, 403))
    application.after_request(_with_headers)
    return application


def _text(message: str, status: int) -> flask.Response:
    return flask.Response(message, status, mimetype="text/plain")


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(HEADERS)
    return response
