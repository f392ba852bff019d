"""An assignment in Moodle, through the web service of its mobile app."""

import html
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from grader.errors import GradeError
from grader.lms.moodle import names
from grader.lms.site import Attempt, BadToken, File, Json, Parcel, Refused, Seat, Site, Survey, Team
from grader.record.rows import Reply
from grader.sheets.cells import decimal

if TYPE_CHECKING:
    from grader.lms.web import Web

ADDRESS = re.compile(r"(?P<root>\w+://[^?#]+?)/mod/assign/view\.php\?(?P<query>[^#]*)(?:#.*)?")
PAGE = "feedback.html"
HTML = 1  # as the format of a text
ADVICE = {
    "accessexception": "Moodle's service for its mobile app is off, or lacks {function}. Use its zip and worksheet.",
    "nopermission": "Moodle does not allow this to the token's owner. Use that of a teacher of the course.",
}
FILTERED = (
    "A filter on Moodle's table of submissions hides the due dates of late students. Reset the table, and pull again."
)


class Moodle(Site):
    lms = "moodle"
    how_to_get_a_token = "In Moodle, it is under Preferences, Security keys, for the mobile web service."

    @classmethod
    def address_of(cls, url: str) -> str | None:
        match = ADDRESS.fullmatch(url)
        number = parse_qs(match["query"]).get("id", [""])[0] if match else ""
        return f"{match['root']}/mod/assign/view.php?id={number}" if match and number.isdecimal() else None

    def __init__(self, address: str, web: "Web") -> None:
        super().__init__(address, web)
        self.root, _, self.module = address.partition("/mod/assign/view.php?id=")

    def _call(self, function: str, **fields: object) -> Any:
        """All that we call can be repeated."""
        form = {"wsfunction": function, "moodlewsrestformat": "json", **fields}
        answer = self.web.ask("POST", f"{self.root}/webservice/rest/server.php", form, token_in="wstoken")
        return _checked(answer.json(), function)

    def _listing(self, kind: str, key: str) -> list[Json]:
        found = self._call(f"mod_assign_get_{kind}", **{"assignmentids[0]": self.assignment["id"]})
        return [each for assignment in found["assignments"] for each in assignment[key]]

    def _scores(self) -> dict[int, Json]:
        return {each["userid"]: each for each in self._listing("grades", "grades")}

    def survey(self) -> Survey:
        module = self._call("core_course_get_course_module", cmid=self.module)["cm"]
        courses = self._call("mod_assign_get_assignments", **{"courseids[0]": module["course"]})["courses"]
        found = [each for course in courses for each in course["assignments"] if each["cmid"] == module["id"]]
        if not found:
            raise GradeError("Moodle shows no such assignment to the token's owner.")
        self.assignment = assignment = found[0]
        is_blind = bool(assignment["blindmarking"] and not assignment["revealidentities"])
        enabled = {
            each["plugin"]
            for each in assignment["configs"]
            if (each["subtype"], each["name"], each["value"]) == ("assignfeedback", "enabled", "1")
        }
        hidden = "marking is blind, and it would show the grade. Push again once the names are revealed" * is_blind
        return Survey(
            title=html.unescape(assignment["name"]),
            full=assignment["grade"],
            due=_time(assignment["duedate"]),
            seats=self._seats(),
            deducts=bool(assignment.get("gradepenalty")),
            refusal=_refusal(assignment, module),
            takes_extra_credit=False,
            no_page=hidden if "file" in enabled else "the assignment's Feedback files are off",
            no_comment=hidden if "comments" in enabled else "the assignment's Feedback comments are off",
            is_anonymous=is_blind,
        )

    def _seats(self) -> list[Seat]:
        assignment = self.assignment
        wanted = {"assignid": assignment["id"], "groupid": 0, "filter": "", "includeenrolments": 0}
        people = self._call("mod_assign_list_participants", **wanted)
        submissions = {(each["userid"], each["groupid"]): each for each in self._listing("submissions", "submissions")}
        flags = {each["userid"]: each for each in self._listing("user_flags", "userflags")}
        scores, numbers, seats = self._scores(), {}, []
        with suppress(Refused):  # a teacher who may not edit the course is not told
            numbers = {each["userid"]: each["id"] for each in self._listing("user_mappings", "mappings")}
        for person in (each for each in people if not each.get("suspended")):
            user, flag = person["id"], flags.get(person["id"], {})
            seat = _seat(person, numbers.get(user), is_in_team=bool(assignment["teamsubmission"]))
            _take_submission(seat, submissions.get((0, int(seat.team.id)) if seat.team else (user, 0)))
            seat.due = _time(max(assignment["duedate"], flag.get("extensionduedate", 0)))
            seat.score = _score(scores.get(user))
            seat.details["graded"] = scores[user]["timecreated"] if seat.score is not None else None
            seats.append(seat)
        return seats

    def complete(self, seat: Seat, survey: Survey) -> None:
        if seat.attempts and (not seat.due or seat.attempts[-1].time > seat.due):
            self._find_own_due(seat, survey)
        if seat.details["graded"] and seat.details["has_comments"]:
            with suppress(Refused):  # comments may be off for the whole site
                seat.replies = self._replies(seat)

    def _find_own_due(self, seat: Seat, survey: Survey) -> None:
        try:
            own = self._call("mod_assign_get_participant", assignid=self.assignment["id"], userid=seat.id)
        except Refused as refusal:
            if refusal.code != "userisfilteredout":
                raise
            if seat.due:
                seat.attempts = [replace(seat.attempts[-1], time="", is_late=True)]
                survey.notices.append(FILTERED)
        else:  # an override may also lift the due date altogether
            seat.due = max(seat.due, _time(own["duedate"]) or (seat.due and seat.attempts[-1].time))

    def _replies(self, seat: Seat) -> list[Reply]:
        place = {"contextlevel": "module", "instanceid": self.module, "itemid": seat.details["submission"]}
        area = {"component": "assignsubmission_comments", "area": "submission_comments"}
        comments = self._call("core_comment_get_comments", **place, **area)["comments"]
        return [
            Reply(seat.name, _time(each["timecreated"]), _plain(each["content"]))
            for each in sorted(comments, key=lambda each: each["id"])
            if str(each["userid"]) == seat.id and each["timecreated"] >= seat.details["graded"]
        ]

    def download(self, file: File) -> bytes:
        """A refusal may come as HTTP 200 with JSON, as a notebook does. Its size tells them apart."""
        answer = self.web.followed(self.web.ask("POST", file.url, token_in="token"), token_in=None)
        if answer.status != 200 or (len(answer.content) != file.size and answer.content.startswith(b'{"error"')):
            _checked(answer.json(), "downloads")
            raise Refused(f"Moodle refused it (HTTP {answer.status}).")
        return answer.content

    def path_of(self, file: File, owner: str, number: str) -> tuple[tuple[str, ...], str]:
        name = owner.rpartition("_")[0] or owner
        folder = f"{name}_{number}_assignsubmission_file" if number else owner
        return (folder, *(part for part in file.name.split("/") if part not in ("", ".", ".."))), ""

    def closely(self, seat: Seat) -> Seat:
        return self.now(seat)

    def now(self, seat: Seat) -> Seat:
        status = self._call("mod_assign_get_submission_status", assignid=self.assignment["id"], userid=seat.id)
        last, feedback = status["lastattempt"], status.get("feedback") or {}
        seat = replace(seat, obstacle="", unread="", details=dict(seat.details))
        _take_submission(seat, last.get("teamsubmission" if seat.team else "submission"))
        if "grade" in feedback:
            seat.score = _score(feedback["grade"])
        elif self.assignment["markingworkflow"] or seat.score is not None:  # the grade may only be hidden
            grade = self._scores().get(int(seat.id))
            seat.score = _score(grade)
            if self.assignment["markingworkflow"] and grade and grade["grader"] > 0:  # -1 until someone has saved it
                seat.unread = str(grade["timemodified"])
        plugins = feedback.get("plugins", [])
        texts = [each["text"] for plugin in plugins for each in plugin.get("editorfields", [])]
        seat.comment = _plain("".join(texts))
        seat.has_others_files = any(file["filename"] != PAGE for file in _files(plugins))
        if self._is_locked(seat):  # Moodle would skip the grade, and still show the feedback
            seat.obstacle = "its grade is locked or overridden in Moodle's gradebook"
        return seat

    def _is_locked(self, seat: Seat) -> bool:
        with suppress(Refused):  # then reading the grade back still shows it
            report = self._call("gradereport_user_get_grade_items", courseid=self.assignment["course"], userid=seat.id)
            items = [item for user in report["usergrades"] for item in user["gradeitems"]]
            ours = [item for item in items if str(item.get("cmid")) == self.module]
            return any(item.get("gradeislocked") or item.get("gradeisoverridden") for item in ours)
        return False

    def send(self, seat: Seat, parcel: Parcel) -> None:
        self._call(
            "mod_assign_save_grade",
            assignmentid=self.assignment["id"],
            userid=seat.id,
            grade=decimal(parcel.score),
            attemptnumber=seat.details["attempt"],
            addattempt=0,
            workflowstate=self._workflow_state(seat),
            applytoall=0,
            **{
                "plugindata[assignfeedbackcomments_editor][text]": names.as_html(parcel.comment),
                "plugindata[assignfeedbackcomments_editor][format]": HTML,
                "plugindata[files_filemanager]": self._upload(parcel.page) if parcel.page else 0,
            },
        )

    def _workflow_state(self, seat: Seat) -> str:
        """The one that it has, so that nothing is released, and nothing that was released is hidden again."""
        if not self.assignment["markingworkflow"]:
            return ""
        states = {str(each["userid"]): each["workflowstate"] for each in self._listing("user_flags", "userflags")}
        return states.get(seat.id) or "readyforreview"

    def _upload(self, page: bytes) -> int:
        url, files = f"{self.root}/webservice/upload.php", {"file_1": (PAGE, page, "text/html")}
        answer = self.web.ask("POST", url, {"filearea": "draft", "itemid": 0}, token_in="token", files=files)
        (draft,) = _checked(answer.json(), "uploads")
        return int(_checked(draft, "uploads")["itemid"])


def _checked(reply: Any, function: str) -> Any:
    if not isinstance(reply, dict) or not ("exception" in reply or "error" in reply):
        return reply
    code = reply.get("errorcode", "")
    if code == "invalidtoken":
        raise BadToken("Moodle does not accept the token.")
    said = f"Moodle refused {function}: {reply.get('message') or reply.get('error')}"
    raise Refused(ADVICE[code].format(function=function) if code in ADVICE else said, code)


def _refusal(assignment: Json, module: Json) -> str:
    if methods := [each["method"] for each in module.get("advancedgrading", []) if each["method"]]:
        return f"it is graded by a {methods[0]}, and Moodle would skip a plain grade"
    return "" if assignment["grade"] > 0 else "it is not graded in points"


def _seat(person: Json, number: int | None, *, is_in_team: bool) -> Seat:
    user, name, is_blind = str(person["id"]), person["fullname"], person.get("recordid", -1) > 0
    ids = {"email": person.get("email"), "number": person.get("idnumber"), "user": f"moodle-{user}"}
    ids = {"moodle": person["recordid"]} if is_blind else ids
    return Seat(
        id=user,
        key=f"Participant_{person['recordid']}" if is_blind else f"{name}_user{user}",
        name=name,
        ids={kind: str(text) for kind, text in ids.items() if text},
        number=str(person["recordid"] if is_blind else number or ""),
        sections=[html.unescape(group["name"]) for group in person.get("groups", [])],
        team=_team(person) if is_in_team else None,
    )


def _team(person: Json) -> Team:
    number = str(person.get("groupid") or names.NO_ID)
    name = names.in_a_zip(html.unescape(person.get("groupname") or "Default group")).replace("_", " ")
    return Team(number, name if number == names.NO_ID else f"{name}_{number}", name, {"moodle": number})


def _take_submission(seat: Seat, submission: Json | None) -> None:
    submission = submission or {"id": 0, "attemptnumber": 0, "status": "new"}
    plugins = submission.get("plugins", [])
    files = [
        File(
            f"{each['fileurl']} {each['timemodified']} {each['filesize']}",
            each["filepath"] + each["filename"],
            each["filesize"],
            each["fileurl"],
        )
        for each in _files([plugin for plugin in plugins if plugin["type"] == "file"])
    ]
    if not files and any(each["text"] for plugin in plugins for each in plugin.get("editorfields", [])):
        files = [File("", "onlinetext.html", 0, "")]
    is_draft = submission["status"] != "submitted"
    seat.attempts = [Attempt(files, _time(submission["timemodified"]), is_draft=is_draft)] if files else []
    seat.state = " ".join([str(submission["attemptnumber"]), *sorted(file.key.partition(" ")[2] for file in files)])
    if submission["status"] == "reopened" and not files:
        seat.obstacle = "a new attempt is open, and has no files yet"
    seat.details |= {"submission": submission["id"], "attempt": submission["attemptnumber"]}
    seat.details["has_comments"] = any(plugin["type"] == "comments" for plugin in plugins)


def _files(plugins: list[Json]) -> list[Json]:
    return [file for plugin in plugins for area in plugin.get("fileareas", []) for file in area.get("files", [])]


def _score(grade: Json | None) -> float | None:
    """Moodle writes no grade as -1."""
    score = float(grade["grade"]) if grade and grade.get("grade") else -1
    return score if score >= 0 else None


def _time(seconds: int) -> str:
    """In UTC, so that times compare as text."""
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else ""


def _plain(text: str) -> str:
    import nh3

    return html.unescape(nh3.clean(re.sub(r"<br\s*/?>|</p>", "\n", text), tags=set())).strip()
