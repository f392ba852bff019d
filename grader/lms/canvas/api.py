"""An assignment in Canvas, through its REST API."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from grader.errors import GradeError
from grader.lms.canvas.names import sortable
from grader.lms.site import Attempt, BadToken, File, Json, NoReply, Parcel, Refused, Seat, Site, Survey, Team, by_team
from grader.record.rows import Reply
from grader.record.times import with_zone
from grader.sheets.cells import decimal

if TYPE_CHECKING:
    from grader.lms.web import Answer, Web

ADDRESS = re.compile(r"(?P<root>\w+://[^/?#]+)/courses/(?P<course>[\d~]+)/assignments/(?P<id>[\d~]+)(?:[/?#].*)?")
PAGE_NAME = re.compile(r"\(feedback-\w+\.html\)\s*$")  # ends each of our comments
PER_PAGE = 100


class Canvas(Site):
    lms = "canvas"
    how_to_get_a_token = "In Canvas, open Account, Settings, and press New Access Token."

    @classmethod
    def address_of(cls, url: str) -> str | None:
        match = ADDRESS.fullmatch(url)
        return match.expand(r"\g<root>/courses/\g<course>/assignments/\g<id>") if match else None

    def __init__(self, address: str, web: "Web") -> None:
        super().__init__(address, web)
        self.assignment = address.replace("/courses/", "/api/v1/courses/", 1)
        self.course = self.assignment.partition("/assignments/")[0]

    def _checked(self, answer: "Answer") -> "Answer":
        if answer.status == 401 and b"not authorized" not in answer.content:
            raise BadToken("Canvas does not accept the token.")
        if answer.status in (401, 403):
            raise Refused("Canvas does not allow this to the token's owner. Use that of a teacher of the course.")
        if answer.status == 404:
            raise Refused("Canvas has no such assignment, student or file.", "missing")
        if answer.status >= 300:
            raise Refused(f"Canvas refused it (HTTP {answer.status}): {answer.content[:200].decode(errors='replace')}")
        return answer

    def _get(self, url: str, **fields: object) -> Any:
        return self._checked(self.web.ask("GET", url, fields)).json()

    def _all(self, url: str, fields: Json) -> list[Json]:
        found, fields, seen = [], fields | {"per_page": PER_PAGE}, set()
        while url and url not in seen:
            seen.add(url)
            answer = self._checked(self.web.ask("GET", url, fields))
            found += answer.json()
            url, fields = answer.next_page, {}
        return found

    def _if_there(self, url: str, fields: Json | None = None) -> list[Json]:
        try:
            return [self._get(url)] if fields is None else self._all(url, fields)
        except Refused as refusal:
            if refusal.code != "missing":
                raise
            return []

    def survey(self) -> Survey:
        assignment = self._get(self.assignment, override_assignment_dates="false")
        if assignment.get("anonymize_students"):
            raise GradeError(
                "Canvas grades this assignment anonymously, and takes no feedback file for it. "
                "Download its zip instead, or pull it once the names are shown."
            )
        wanted: Json = {"include[]": ["submission_history", "submission_comments", "user", "group"]}
        submissions = self._all(f"{self.assignment}/submissions", wanted)
        wanted = {"enrollment_type[]": "student", "include[]": ["email", "enrollments"]}
        users = {user["id"]: user for user in self._if_there(f"{self.course}/users", wanted)}
        sections = {each["id"]: each["name"] for each in self._if_there(f"{self.course}/sections", {})}
        policies = [each["late_policy"] for each in self._if_there(f"{self.course}/late_policy")]
        seats = [
            _seat(each, each.get("user", {}) | users.get(each["user_id"], {}), sections)
            for each in submissions
            if each["user_id"] in users or not users  # not the test student
        ]
        _share_attempts(seats)
        return Survey(
            title=assignment["name"],
            full=assignment.get("points_possible") or 0,
            due=with_zone(assignment.get("due_at") or ""),
            seats=seats,
            deducts=any(policy.get("late_submission_deduction_enabled") for policy in policies),
            refusal=_refusal(assignment),
            grades_teams_as_one=not assignment.get("grade_group_students_individually"),
        )

    def download(self, file: File) -> bytes:
        return self._checked(self.web.followed(self.web.ask("GET", file.url))).content

    def path_of(self, file: File, owner: str, number: str) -> tuple[tuple[str, ...], str]:
        name = file.name.replace("/", "_")
        return ("_".join(filter(None, [owner, file.upload.lstrip("0"), name])),), name

    def _url(self, seat: Seat) -> str:
        return f"{self.assignment}/submissions/{seat.id}"

    def now(self, seat: Seat) -> Seat:
        fresh = _seat(self._get(self._url(seat), **{"include[]": "submission_comments"}), {}, {})
        return replace(fresh, name=seat.name, team=seat.team)

    def send(self, seat: Seat, parcel: Parcel) -> None:
        """Each call adds a comment, so a lost reply is never answered by calling again."""
        name = f"feedback-{parcel.stamp}.html"
        fields: Json = {"submission[posted_grade]": decimal(parcel.score)}
        if not any(name in each["comment"] for each in seat.details["ours"][-1:]):
            fields["comment[text_comment]"] = f"{parcel.comment}\n\n{parcel.about_page} ({name})".lstrip()
            fields["comment[file_ids][]"] = self._upload(seat, name, parcel.page)
            fields["comment[attempt]"] = seat.state or None
        self._checked(self.web.ask("PUT", self._url(seat), fields, may_repeat=False))

    def _upload(self, seat: Seat, name: str, page: bytes) -> int:
        about = {"name": name, "size": len(page), "content_type": "text/html"}
        ticket = self._checked(self.web.ask("POST", f"{self._url(seat)}/comments/files", about)).json()
        file = {"file": (name, page, "text/html")}
        answer = self.web.ask("POST", ticket["upload_url"], ticket["upload_params"], token_in=None, files=file)
        if answer.status == 401:  # which says nothing of the token
            raise NoReply("Canvas's store of files did not take the page. Try again.")
        return int(self._checked(self.web.followed(answer)).json()["id"])

    def tidy(self, seat: Seat) -> None:
        """A request that was given up for lost may still land after the next one."""
        for one, again in pairwise(seat.details["ours"]):
            if one["comment"] == again["comment"]:
                self._checked(self.web.ask("DELETE", f"{self._url(seat)}/comments/{again['id']}"))


def _refusal(assignment: Json) -> str:
    if assignment.get("moderated_grading") and not assignment.get("grades_published"):
        return "it is moderated, and takes only provisional grades"
    if assignment.get("grading_type", "points") not in ("points", "percent"):
        return f"it is graded as {assignment['grading_type']}, and not in points"
    return "" if assignment.get("points_possible") else "it is worth no points"


def _seat(submission: Json, user: Json, sections: dict[int, str]) -> Seat:
    number, name, group = str(submission["user_id"]), user.get("name", ""), submission.get("group") or {}
    ids = {
        "canvas": number,
        "email": user.get("email"),
        "number": user.get("sis_user_id"),
        "user": user.get("login_id"),
    }
    comments = sorted(submission.get("submission_comments") or [], key=lambda each: each["id"])
    ours = [each for each in comments if str(each["author_id"]) != number and PAGE_NAME.search(each["comment"])]
    since = [each for each in comments if ours and each["id"] > ours[0]["id"] and str(each["author_id"]) == number]
    enrolled = [each.get("course_section_id") for each in user.get("enrollments", [])]
    return Seat(
        id=number,
        key=re.sub(r"\W", "", (user.get("sortable_name") or name).lower()) + f"_{number}",
        name=name,
        ids={kind: str(text) for kind, text in ids.items() if text},
        number=number,
        sections=[sections[each] for each in enrolled if each in sections],
        team=Team(str(group["id"])) if group.get("id") else None,
        attempts=_attempts(submission),
        state=str(submission.get("attempt") or ""),
        due=with_zone(submission.get("cached_due_date") or ""),
        is_excused=bool(submission.get("excused")),
        replies=[Reply(name, each["created_at"], each["comment"]) for each in since],
        score=submission.get("entered_score", submission.get("score")),
        details={"ours": ours},
    )


def _attempts(submission: Json) -> list[Attempt]:
    versions = {each.get("attempt"): each for each in [*(submission.get("submission_history") or []), submission]}
    attempts, highest = [], ""
    for number in sorted(filter(None, versions)):
        version = versions[number]
        if not version.get("submitted_at"):
            continue
        files = [
            File(str(each["id"]), each["display_name"], each["size"], each["url"], sortable(str(each["id"])))
            for each in version.get("attachments") or []
        ]
        if not files and version.get("submission_type") in ("online_url", "online_text_entry"):
            files = [File("", "link.html" if version.get("url") else "text.html", 0, "")]
        # The zip orders attempts by their uploads. A student may hand in an earlier upload again, though.
        order = max((file.upload for file in files), default="")
        highest = order if order > highest else f"{highest.partition('.')[0] or sortable('')}.{number:04}"
        attempts.append(Attempt(files, with_zone(version["submitted_at"]), highest, bool(version.get("late"))))
    return attempts


def _share_attempts(seats: list[Seat]) -> None:
    """Some members of a group may be listed without its files, or without its earlier attempts."""
    for members in (each for each in by_team(seats) if each[0].team):
        with_files = ([each for each in member.attempts if each.files] for member in members)
        fullest = max(with_files, key=lambda attempts: (attempts[-1].order if attempts else "", len(attempts)))
        for member in members:
            member.attempts = fullest
