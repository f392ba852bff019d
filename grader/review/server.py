"""`grade review`: the class page on loopback, behind a token, saving each mark at once."""

import secrets
import threading
import urllib.parse
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import GradeError
from grader.limits import MB
from grader.pages.publish import class_page, current, page_data, publish
from grader.record.marks import Deadline, Mark, Marks, read_marks, write_marks
from grader.record.rows import Results, read_results
from grader.record.store import Store


class DeadlineEdit(msgspec.Struct):
    assignment: str
    deadline: Deadline | None


class Review(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int) -> None:
        read_results(folder)
        self.store, self.token, self.editing = Store(folder), secrets.token_urlsafe(24), threading.Lock()
        publish(self.store)  # marks.json may have been edited by hand
        super().__init__(("127.0.0.1", port), Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.token}/"

    def data(self, results: Results) -> dict[str, Any]:
        marks = msgspec.to_builtins(read_marks(self.store.folder))
        return page_data(results) | {"marks": marks, "max_scores": self.store.class_info().max_scores}

    def edit(self, what: str, body: bytes) -> dict[str, Any]:
        with self.editing:
            with self.store.lock("publishing"):
                marks = read_marks(self.store.folder)
                if what == "mark":
                    self._set_mark(marks, msgspec.json.decode(body, type=Mark))
                else:
                    edit = msgspec.json.decode(body, type=DeadlineEdit)
                    marks.deadlines.pop(edit.assignment, None)
                    marks.deadlines |= {edit.assignment: edit.deadline} if edit.deadline else {}
                write_marks(self.store.folder, marks)
            return self.data(publish(self.store))

    def _set_mark(self, marks: Marks, mark: Mark) -> None:
        most = self.store.class_info().max_scores.get(mark.assignment)
        if most is None:
            raise ValueError("Choose the assignment.")
        if mark.score is not None and mark.score > most:
            raise ValueError(f"The score can be at most {most:g}.")
        marks.marks = [old for old in marks.marks if (old.student, old.assignment) != (mark.student, mark.assignment)]
        marks.marks += [] if mark.is_empty else [mark]


class Handler(BaseHTTPRequestHandler):
    server: Review
    timeout = 30

    def do_GET(self) -> None:
        if (path := self._path()) is None:
            return
        folder = self.server.store.folder
        page = folder / "feedback" / Path(path).name
        try:
            if not path:
                self._send(HTTPStatus.OK, class_page(self.server.data(current(self.server.store))))
            elif path == f"feedback/{page.name}" and page.is_file():
                self._send(HTTPStatus.OK, page.read_bytes())
            else:
                self._send(HTTPStatus.NOT_FOUND, b"There is no such page.", "text/plain")
        except (GradeError, OSError) as error:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, str(error).encode(), "text/plain")

    def do_POST(self) -> None:
        if (path := self._path()) is None:
            return
        try:
            length = int(self.headers.get("Content-Length", 0))
            if path not in ("mark", "deadline") or not 0 <= length <= MB:
                raise ValueError("There is no such edit.")
            data = self.server.edit(path, self.rfile.read(length))
        except (ValueError, GradeError, OSError) as error:
            self._send(HTTPStatus.BAD_REQUEST, str(error).encode(), "text/plain")
        else:
            self._send(HTTPStatus.OK, msgspec.json.encode(data), "application/json")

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
