"""Stand-ins for Canvas and Moodle, on a port of this machine, with the faults that a real network has."""

import html
import itertools
import json
import logging
import threading
import time
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote

from flask import Flask, Response, abort, jsonify, redirect, request
from werkzeug.serving import make_server

TOKEN = "7~the-teachers-token"
TEACHER = 3
DUE = int(datetime(2027, 1, 15, 12, tzinfo=UTC).timestamp())
DAY = 86400
logging.getLogger("werkzeug").setLevel(logging.ERROR)


@dataclass
class Learner:
    id: int
    name: str
    group: tuple[int, str] | None = None
    attempts: list = field(default_factory=list)  # each is a time, and its files as (number, name, content)
    status: str = "submitted"
    due: int = DUE
    extension: int = 0
    excused: bool = False
    locked: bool = False
    workflow: str = ""
    score: float | None = None
    comments: list = field(default_factory=list)  # each is a number, its author, its text and the numbers of its files
    feedback: str = ""
    feedback_files: list = field(default_factory=list)

    @property
    def email(self):
        return f"u{self.id}@example.edu"


class StandIn:
    """`before` and `after` may be set to functions of the request's name, which can answer in the server's place."""

    def __init__(self):
        self.learners, self.settings, self.files, self.log, self.delay = {}, {}, {}, [], 0
        self.numbers, self.before, self.after = itertools.count(9001), None, None
        self.app = Flask(__name__)
        self.app.before_request(self._before)
        self.app.after_request(self._after)
        self.route()
        self._servers = [make_server("127.0.0.1", 0, self.app, threaded=True) for _ in range(2)]
        self.root, self.store = (f"http://127.0.0.1:{server.port}" for server in self._servers)
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def _name(self):
        return request.values.get("wsfunction", request.endpoint or "").removeprefix("mod_assign_")

    def _before(self):
        time.sleep(self.delay)
        self.log.append(self._name())
        assert TOKEN not in request.url
        if request.host_url.startswith(self.store) and TOKEN in f"{request.headers} {request.values}":
            self.log.append("LEAK")
        return self.before and self.before(self._name())

    def _after(self, response):
        return (self.after and self.after(self._name(), response)) or response

    def enrol(self, number, name, files=None, **fields):
        self.learners[number] = Learner(number, name, **fields)
        if files:
            self.hand_in(number, files)
        return self.learners[number]

    def hand_in(self, number, files, at=DUE - DAY):
        attempt = at, [(self.keep(content), name, content) for name, content in files.items()]
        self.learners[number].attempts.append(attempt)

    def keep(self, content):
        number = next(self.numbers)
        self.files[number] = content
        return number

    def say(self, number, text, author=None, files=()):
        self.learners[number].comments.append((next(self.numbers), author or number, text, list(files)))

    def scores(self):
        return {each.name: each.score for each in self.learners.values()}

    def fellows(self, learner):
        return [
            each for each in self.learners.values() if each is learner or (each.group and each.group == learner.group)
        ]


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Canvas(StandIn):
    page_size = 100
    sending, downloading = "grade", "download"

    @property
    def url(self):
        return f"{self.root}/courses/1/assignments/2"

    def pages(self, number):
        return [self.files[each] for _, _, _, files in self.learners[number].comments for each in files]

    def written(self, number):
        return [text for _, author, text, _ in self.learners[number].comments if author == TEACHER]

    def zip(self):
        latest = [(each, file) for each in self.learners.values() if each.attempts for file in each.attempts[-1][1]]
        return {
            f"{each.name.lower().replace(' ', '')}_{each.id}_{n}_{name}": content for each, (n, name, content) in latest
        }

    def _paged(self, items):
        size, page = min(int(request.args.get("per_page", 10)), self.page_size), int(request.args.get("page", 1))
        response = jsonify(items[(page - 1) * size : page * size])
        if page * size < len(items):
            response.headers["Link"] = f'<{request.base_url}?page={page + 1}&per_page={size}>; rel="next"'
        return response

    def _version(self, learner, number):
        at, files = learner.attempts[number - 1] if number else (None, [])
        attachments = [
            {"id": n, "display_name": name, "size": len(content), "url": f"{self.root}/files/{n}/download?verifier=v"}
            for n, name, content in files
        ]
        return {
            "attempt": number or None,
            "submitted_at": at and stamp(at),
            "late": bool(at and at > learner.due),
            "submission_type": "online_upload" if number else None,
            **({"attachments": attachments} if attachments else {}),
        }

    def _submission(self, learner):
        version = self._version(learner, len(learner.attempts))
        deducted = 2 if self.settings.get("late_policy") and version["late"] and learner.score else 0
        comments = [
            {
                "id": n,
                "author_id": author,
                "comment": text,
                "created_at": stamp(DUE + n),
                "attachments": [{"id": each} for each in files],
            }
            for n, author, text, files in learner.comments
        ]
        return version | {
            "id": 500 + learner.id,
            "user_id": learner.id,
            "assignment_id": 2,
            "cached_due_date": stamp(learner.due),
            "excused": learner.excused,
            "entered_score": learner.score,
            "score": learner.score and learner.score - deducted,
            "user": {"id": learner.id, "name": learner.name, "sortable_name": learner.name},
            "group": dict(zip(("id", "name"), learner.group or (None, None), strict=True)),
            "submission_comments": comments,
            "submission_history": [self._version(learner, n + 1) for n in range(len(learner.attempts))],
        }

    def route(self):
        app, course = self.app, "/api/v1/courses/1"
        one = f"{course}/assignments/2/submissions/<int:user>"

        @app.before_request
        def signed_in():
            if request.path.startswith("/api/") and request.headers.get("Authorization") != f"Bearer {TOKEN}":
                return {"errors": [{"message": "Invalid access token."}]}, 401, {"WWW-Authenticate": "Bearer"}
            return None

        @app.get(course)
        def the_course():
            return {"id": 1, "name": "Algebra"}

        @app.get(f"{course}/assignments/2")
        def assignment():
            fixed = {"id": 2, "course_id": 1, "name": "Homework", "points_possible": 20, "grading_type": "points"}
            return fixed | {"due_at": stamp(DUE)} | self.settings

        @app.get(f"{course}/late_policy")
        def late_policy():
            return (
                {"late_policy": {"late_submission_deduction_enabled": True}}
                if self.settings.get("late_policy")
                else abort(404)
            )

        @app.get(f"{course}/sections")
        def sections():
            return self._paged([{"id": 1, "name": "Monday"}])

        @app.get(f"{course}/users")
        def users():
            enrolled = {"enrollments": [{"course_section_id": 1}]}
            return self._paged(
                [{"id": each.id, "name": each.name, "email": each.email} | enrolled for each in self.learners.values()]
            )

        @app.get(f"{course}/assignments/2/submissions")
        def submissions():
            return self._paged(list(map(self._submission, self.learners.values())))

        @app.get(one)
        def submission(user):
            return self._submission(self.learners[user])

        @app.put(one)
        def grade(user):
            learner, form = self.learners[user], request.form
            if "submission[posted_grade]" in form:
                alone = self.settings.get("grade_group_students_individually")
                for each in [learner] if alone else self.fellows(learner):
                    each.score, each.excused = float(form["submission[posted_grade]"]), False
            if "comment[text_comment]" in form or "comment[file_ids][]" in form:
                self.say(
                    user, form.get("comment[text_comment]", ""), TEACHER, map(int, form.getlist("comment[file_ids][]"))
                )
            return self._submission(learner)

        @app.delete(f"{one}/comments/<int:number>")
        def delete(user, number):
            self.learners[user].comments = [each for each in self.learners[user].comments if each[0] != number]
            return {}

        @app.post(f"{one}/comments/files")
        def ticket(user):
            return {
                "upload_url": f"{self.store}/upload",
                "upload_params": {"key": "k", "filename": request.form["name"]},
            }

        @app.post("/upload")
        def upload():
            assert request.form["key"] == "k"
            return redirect(f"{self.root}/api/v1/files/{self.keep(request.files['file'].read())}/create_success")

        @app.get("/api/v1/files/<int:number>/create_success")
        def confirm(number):
            return {"id": number, "url": f"{self.root}/files/{number}/download"}

        @app.get("/files/<int:number>/download")
        def locate(number):
            return redirect(f"{self.store}/stored/{number}")

        @app.get("/stored/<int:number>")
        def download(number):
            return self.files[number]


class Moodle(StandIn):
    """Its answers have the fields, and its saving has the quirks, of Moodle 4.5.6."""

    sending, downloading = "save_grade", "download"
    has_mappings = False  # which Moodle makes with the first zip or worksheet
    is_filtered = False

    @property
    def url(self):
        return f"{self.root}/mod/assign/view.php?id=5"

    def pages(self, number):
        return [self.files[each] for each in self.learners[number].feedback_files]

    def written(self, number):
        return [self.learners[number].feedback]

    def zip(self):
        self.has_mappings = True
        latest = [(each, file) for each in self.learners.values() if each.attempts for file in each.attempts[-1][1]]
        return {
            f"{each.name}_{each.id + 20}_assignsubmission_file/{name}": content for each, (_, name, content) in latest
        }

    def route(self):
        @self.app.post("/webservice/rest/server.php")
        def call():
            if request.form["wstoken"] != TOKEN:
                return self.failure("invalidtoken")
            return jsonify(getattr(self, self._name())(request.form))

        @self.app.post("/webservice/upload.php")
        def upload():
            draft = {"filename": request.files["file_1"].filename, "itemid": self.keep(request.files["file_1"].read())}
            return Response(json.dumps([draft]), mimetype="text/plain")

        @self.app.route("/webservice/pluginfile.php/<int:number>/<name>", methods=["GET", "POST"])
        def download(number, name):
            if request.values.get("token") != TOKEN:
                return {"error": "Invalid token - token not found", "errorcode": "invalidtoken"}
            return Response(self.files[number], mimetype="application/json")

    def failure(self, code):
        return {"exception": "core\\exception\\moodle_exception", "errorcode": code, "message": code}

    def _listing(self, key, items):
        return {"assignments": [{"assignmentid": 1, key: items}] if items else [], "warnings": []}

    def core_course_get_course_module(self, form):
        grading = [{"area": "submissions", "method": self.settings.get("method")}]
        return {
            "cm": {"id": 5, "course": 2, "modname": "assign", "instance": 1, "advancedgrading": grading},
            "warnings": [],
        }

    def get_assignments(self, form):
        configs = [
            {"plugin": each, "subtype": "assignfeedback", "name": "enabled", "value": "1"}
            for each in ("comments", "file")
        ]
        switches = dict.fromkeys(["teamsubmission", "blindmarking", "revealidentities", "markingworkflow"], 0)
        fixed = {"id": 1, "cmid": 5, "course": 2, "name": "Homework", "duedate": DUE, "grade": 20, "configs": configs}
        return {"courses": [{"id": 2, "assignments": [fixed | switches | self.settings]}], "warnings": []}

    def list_participants(self, form):
        if self.settings.get("blindmarking") and not self.settings.get("revealidentities"):
            return [
                {"id": each, "fullname": f"Participant {each + 20}", "recordid": each + 20} for each in self.learners
            ]
        return [
            {
                "id": each.id,
                "fullname": each.name,
                "email": each.email,
                "suspended": False,
                "recordid": -1,
                "groups": [],
            }
            | ({"groupid": each.group[0], "groupname": html.escape(each.group[1])} if each.group else {})
            for each in self.learners.values()
        ]

    def _submission(self, learner):
        """A group's is kept with the member who handed it in."""
        is_teams = self.settings.get("teamsubmission")
        holder = max(self.fellows(learner), key=lambda each: len(each.attempts)) if is_teams else learner
        at, files = holder.attempts[-1] if holder.attempts else (0, [])
        listed = [
            {"filename": name, "filepath": "/", "filesize": len(content), "timemodified": at + n % 50,
             "fileurl": f"{self.root}/webservice/pluginfile.php/{n}/{quote(name)}"}
            for n, name, content in files
        ]  # fmt: skip
        return {
            "id": holder.id + 100,
            "userid": 0 if is_teams else learner.id,
            "groupid": learner.group[0] if is_teams and learner.group else 0,
            "attemptnumber": max(len(holder.attempts) - 1, 0),
            "timemodified": at,
            "status": holder.status if holder.attempts else "new",
            "plugins": [
                {"type": "file", "fileareas": [{"area": "submission_files", "files": listed}]},
                {"type": "comments"},
            ],
        }

    def get_submissions(self, form):
        return self._listing(
            "submissions", list({each["id"]: each for each in map(self._submission, self.learners.values())}.values())
        )

    def get_user_flags(self, form):
        flagged = [each for each in self.learners.values() if each.extension or each.workflow]
        flags = [
            {"userid": each.id, "extensionduedate": each.extension, "workflowstate": each.workflow} for each in flagged
        ]
        return self._listing("userflags", flags)

    def _grade(self, learner):
        return {
            "userid": learner.id,
            "timecreated": DUE,
            "timemodified": DUE + zlib.crc32(repr([learner.score, learner.feedback]).encode()) % 10**6,
            "grader": 3,
            "grade": f"{-1 if learner.score is None else learner.score:.5f}",
        }

    def get_grades(self, form):
        saved = [each for each in self.learners.values() if each.score is not None or each.feedback]
        return self._listing("grades", list(map(self._grade, saved)))

    def get_user_mappings(self, form):
        return self._listing(
            "mappings", [{"id": each + 20, "userid": each} for each in self.learners if self.has_mappings]
        )

    def get_participant(self, form):
        return (
            self.failure("userisfilteredout")
            if self.is_filtered
            else {"duedate": self.learners[int(form["userid"])].due}
        )

    def get_submission_status(self, form):
        learner = self.learners[int(form["userid"])]
        status = {
            "lastattempt": {
                "teamsubmission" if self.settings.get("teamsubmission") else "submission": self._submission(learner)
            }
        }
        is_hidden = self.settings.get("markingworkflow") and learner.workflow != "released"
        if not is_hidden and (learner.score is not None or learner.feedback):
            files = [{"filename": "feedback.html"} for _ in learner.feedback_files]
            plugins = [
                {"type": "comments", "editorfields": [{"name": "comments", "text": learner.feedback}]},
                {"type": "file", "fileareas": [{"area": "feedback_files", "files": files}]},
            ]
            status["feedback"] = {"grade": self._grade(learner), "plugins": plugins}
        return status

    def gradereport_user_get_grade_items(self, form):
        item = {"cmid": 5, "gradeislocked": self.learners[int(form["userid"])].locked, "gradeisoverridden": False}
        return {"usergrades": [{"gradeitems": [item]}]}

    def core_comment_get_comments(self, form):
        comments = self.learners[int(form["itemid"]) - 100].comments
        return {"comments": [
            {"id": n, "userid": author, "content": f"<div>{html.escape(text)}</div>", "timecreated": DUE + n}
            for n, author, text, _ in comments
        ]}  # fmt: skip

    def save_grade(self, form):
        learner, text = self.learners[int(form["userid"])], "plugindata[assignfeedbackcomments_editor][text]"
        if text not in form:
            return self.failure("dmlwriteexception")
        if "," in form["grade"]:
            return self.failure("invalidparameter")
        score, draft = float(form["grade"]), int(form.get("plugindata[files_filemanager]", 0))
        for each in self.fellows(learner) if form["applytoall"] == "1" else [learner]:
            if (0 <= score <= 20 or score == -1) and not each.locked and not self.settings.get("method"):
                each.score = None if score == -1 else score
            each.feedback, each.workflow = form[text], form["workflowstate"]
            if draft:
                each.feedback_files = [draft] if draft in self.files else []
        return None
