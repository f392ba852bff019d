"""`grade review`: the class page on loopback, behind a token, saving each mark at once."""

import getpass
import secrets
import urllib.parse
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import GradeError
from grader.limits import MB
from grader.pages.publish import class_page, page_data, publish
from grader.record import opening
from grader.record.database import Transaction
from grader.record.deadlines import Deadline, Marking, write_marks_file
from grader.record.settle import settle
from grader.record.term import Term


class DeadlineEdit(msgspec.Struct):
    assignment: str
    deadline: Deadline | None


class Review(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int, marker: str | None) -> None:
        self.record, self.token = opening.open_record(folder), secrets.token_urlsafe(24)
        self.marker = marker or getpass.getuser()
        publish(self.record)  # marks.json may have been edited by hand
        super().__init__(("127.0.0.1", port), Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.token}/"

    def data(self) -> dict[str, Any]:
        with self.record.transaction() as transaction:
            term, marks_file = opening.load(self.record, transaction)
        deadlines = msgspec.to_builtins(marks_file.deadlines)
        return page_data(settle(term, marks_file)) | {"deadlines": deadlines, "max_scores": term.settings.max_scores}

    def edit(self, what: str, body: bytes) -> dict[str, Any]:
        with self.record.transaction() as transaction:
            term, marks_file = opening.load(self.record, transaction)
            if what == "mark":
                self._mark(msgspec.json.decode(body, type=Marking), term, transaction)
            else:
                edit = msgspec.json.decode(body, type=DeadlineEdit)
                marks_file.deadlines.pop(edit.assignment, None)
                marks_file.deadlines |= {edit.assignment: edit.deadline.with_zones()} if edit.deadline else {}
                write_marks_file(self.record.folder, marks_file)
        publish(self.record)
        return self.data()

    def _mark(self, marking: Marking, term: Term, transaction: Transaction) -> None:
        most = term.settings.max_scores.get(marking.assignment)
        if most is None:
            raise ValueError("Choose the assignment.")
        if marking.score is not None and marking.score > most:
            raise ValueError(f"The score can be at most {most:g}.")
        fitting = [each for each in opening.hand_ins_for(marking, term) if each.sha256 == marking.sha256]
        hand_in = term.hand_ins.get(marking.hand_in) or next(reversed(fitting), None)
        if hand_in is None:
            raise ValueError("There is no such hand-in.")
        opening.enter(marking, hand_in, self.marker, term, transaction, term.settings.run)


class Handler(BaseHTTPRequestHandler):
    server: Review
    timeout = 30

    def do_GET(self) -> None:
        if (path := self._path()) is None:
            return
        folder = self.server.record.folder
        page = folder / "feedback" / Path(path).name
        try:
            if not path:
                self._send(HTTPStatus.OK, class_page(self.server.data()))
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
