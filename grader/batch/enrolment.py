"""What the roster tells the record: who is who, who should hand in, and who is in which group."""

from collections.abc import Iterable
from pathlib import Path

from grader.errors import GradeError
from grader.gradebook.roster import Roster
from grader.gradebook.sheet import Person
from grader.gradebook.table import as_table, read_sheet
from grader.record.database import Record
from grader.record.notices import listing
from grader.record.term import Evidence, HandIn, RosterFile, Student, Term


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
        is_group = bool(roster.members_of(student.name or student.key))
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
    if roster is None or not roster.groups:
        if all_are_groups:
            raise GradeError("--groups needs a roster with a column titled Group or Team.")
        return []
    by_line = {str(person.line): person for person in roster.people}
    have_work = {(term.students[each.student].person, each.assignment) for each in term.hand_ins.values()}
    hints = []
    for hand_in in hand_ins:
        student = term.students[hand_in.student]
        members = roster.members_of(student.name or student.key) if hand_in.evidence == Evidence.ID else []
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


def _key_of(person: Person, roster: Roster, term: Term) -> str:
    key = roster.key_for(person)
    term.students.setdefault(key, Student(key=key, name=person.names[0]))
    return key
