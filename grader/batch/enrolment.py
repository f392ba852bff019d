"""What the roster tells the record: who is who, who should hand in, and who is in which group."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from grader import files
from grader.errors import GradeError
from grader.gradebook.roster import Roster
from grader.record.database import Record
from grader.record.exchanges import Source
from grader.record.notices import listing
from grader.record.rows import Row
from grader.record.term import Certainty, HandIn, RosterFile, Student, Term
from grader.sheets.sheet import Person
from grader.sheets.table import as_table, read_sheet

PULLED = "pulled-roster.csv"
ID_TITLES = {"canvas": "Canvas ID", "number": "Student ID", "email": "Email", "user": "Username"}


def open_roster(file: RosterFile | None, record: Record, term: Term, notices: list[str]) -> Roster | None:
    """The one that is named, or else the last one: from its place if it is still there, or else the stored copy."""
    is_named = file is not None
    file = file or term.settings.roster
    if file is None:
        return None
    path, content = Path(file.path), None
    if is_named or path.exists():
        content = read_sheet(path)
    else:
        content = record.stored(file.sha256) if file.sha256 else None
        fallback = "Its last copy is used" if content else "Name it again with --roster"
        notices.append(f"The roster is no longer at {path}. {fallback}.")
    if content is None:
        return None
    roster = Roster(as_table(path.name, content, file.encoding), file.id_column)
    file.sha256, term.settings.roster = record.store(content), file
    for student in term.students.values():
        people = roster.person_of(student)
        if len(people) == 1 and not student.ids:
            roster.keys.setdefault(people.pop(), student.key)
    return roster


def link(roster: Roster, term: Term) -> None:
    """Two keys that stand for one line of the roster are one student."""
    unsure = set[Person]()
    for student in term.students.values():
        is_group = bool(roster.team_of(student))
        people = set() if is_group else roster.person_of(student)
        student.person, student.aliases, student.sections = "", [], []
        if len(people) == 1:
            (person,) = people
            student.person, student.aliases = str(person.line), roster.aliases(person)
            student.sections = person.sections
            if not student.name and student.key != person.names[0]:
                student.name = person.names[0]
        else:
            unsure |= people
    term.settings.expected = {}
    term.settings.spellings = {str(each.line): [*each.ids, *each.names, *each.readings] for each in roster.people}
    for person in roster.people:
        remark = " (unsure: a submission fits several people)" if person in unsure else ""
        term.settings.expected[str(person.line)] = person.label + remark


def credit_groups(roster: Roster | None, hand_ins: Iterable[HandIn], term: Term, *, all_are_groups: bool) -> list[str]:
    """Credits work under a group's name to its members, and with `all_are_groups` any member's. Returns notices."""
    if all_are_groups and not (roster and any(person.group or person.teams for person in roster.people)):
        raise GradeError("--groups needs a roster with a column titled Group or Team.")
    if roster is None or not any(person.group or person.teams for person in roster.people):
        return []
    by_line = {str(person.line): person for person in roster.people}
    have_work = {(term.students[each.student].person, each.assignment) for each in term.hand_ins.values()}
    hints = []
    for hand_in in hand_ins:
        student = term.students[hand_in.student]
        members = roster.team_of(student) if hand_in.evidence == Certainty.ID else []
        person = by_line.get(student.person)
        fellows = roster.members_of(person.group) if person and person.group else []
        if members or (all_are_groups and fellows):
            hand_in.members = [
                _key_of(each, roster, term) if each is not person else student.key for each in members or fellows
            ]
        elif person and not hand_in.members:
            have_all_work = all((str(each.line), hand_in.assignment) in have_work for each in fellows)
            if not have_all_work:
                hints.append(person.group)
    link(roster, term)
    return listing("Not everyone in these groups handed in. If it is group work, pass --groups", sorted(set(hints)))


def take_times(roster: Roster, hand_ins: Iterable[HandIn], term: Term) -> None:
    """From a sheet that has them, for the one assignment that it is of."""
    by_line = {str(person.line): person for person in roster.people}
    for hand_in in hand_ins:
        owner, name = term.students[hand_in.student], hand_in.download_for or hand_in.assignment
        is_on_it = roster.directory.find(Row(student="", file="", name=owner.name, ids=owner.ids)) or hand_in.members
        if roster.sheet.lms not in owner.ids or not is_on_it or not name:
            continue
        if term.settings.worksheets.setdefault(min(each.lms_id for each in roster.people), name) != name:
            continue
        for student in (term.students[key] for key in hand_in.members or [hand_in.student]):
            if student.person in by_line and (handing := roster.sheet.handing(by_line[student.person])):
                hand_in.handed_in, hand_in.unclear_time = handing.handed_in, handing.unclear_time
                student.due = student.due | ({name: handing.due} if handing.due else {})


def pulled_roster(sources: Iterable[Source], record: Record, term: Term) -> RosterFile | None:
    """Everyone whom the pulls have listed, as a sheet. A roster that the instructor has named stays."""
    listed = {each.student: each for source in sources if not source.is_anonymous for each in source.listed.values()}
    if not listed or (term.settings.roster and Path(term.settings.roster.path).name != PULLED):
        return None
    people = {term.students[key].ids.get("user", key): (term.students[key], each) for key, each in listed.items()}
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*ID_TITLES.values(), "Name", *["Section"] * max(len(each.sections) for each in listed.values())])
    for student, each in people.values():
        writer.writerow([*(student.ids.get(kind, "") for kind in ID_TITLES), student.name, *each.sections])
    files.replace(record.state / PULLED, text.getvalue().encode())
    return RosterFile(str(record.state / PULLED), None, "utf-8")


def _key_of(person: Person, roster: Roster, term: Term) -> str:
    key = roster.key_for(person)
    term.students.setdefault(key, Student(key=key, name=person.names[0]))
    return key
