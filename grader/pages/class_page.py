"""The class page: the term as students by assignments. `class.js` draws every view of it."""

from collections import defaultdict

import msgspec
from markupsafe import Markup

from grader.pages.render import render
from grader.record.rows import Passage, Results, Row, Status
from grader.record.term import Term


class ShownRow(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What the page shows of a `Row`."""

    file: str
    feedback: str
    status: Status
    score: float | None
    message: str = ""
    handed_in: str = ""
    late: bool = False
    days_late: int = 0
    penalty: float = 0
    passed: list[str] = []  # a check that waits for a person is neither passed nor failed
    failed: list[str] = []
    mistakes: list[str] = []  # each once, however many checks it failed
    shared: list[int] = []  # places in its assignment's `shared`
    notes: list[str] = []
    comment: str = ""


class Student(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    id: str = ""  # shown beside the name, to tell namesakes apart
    keys: list[str] = []  # whatever else a search finds them by
    counted: dict[str, ShownRow] = {}  # by assignment
    uncounted: dict[str, list[ShownRow]] = {}
    unplaced: list[ShownRow] = []  # files for no known assignment
    missing: list[str] = []
    is_mixed: bool = False  # the line's hand-ins may be those of different people of this name


class Shared(msgspec.Struct):
    """A failure that several students have."""

    checks: list[str]
    example: str  # the first one's message
    feedback: str  # and their page


class Assignment(msgspec.Struct):
    name: str
    max_score: float = 0
    checks: dict[str, str] = {}  # the title of each, by id
    shared: list[Shared] = []  # the commonest first


class Pair(msgspec.Struct):
    assignment: str
    students: list[int]  # places in `PageData.students`
    feedback: list[str]
    share: float
    passages: list[Passage]


class PageData(msgspec.Struct, kw_only=True):
    assignments: list[Assignment]
    students: list[Student]
    similar: list[Pair]
    unfinished: list[str]
    notices: list[str]


def class_page(data: PageData) -> bytes:
    as_json = Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
    return render("class.html", data=as_json).encode()


def page_data(results: Results, term: Term) -> PageData:
    assignments = _assignments(results.submissions)
    people = _people(results.submissions, term)
    roster = term.settings.expected
    absent = {name: set(labels) for name, labels in results.absent_from.items()}
    shared = _shared_failures(results.submissions, assignments, term)
    students = []
    for (kind, key), rows in people.items():
        label = roster.get(key, "") if kind == "line" else ""
        student = _student(rows, label, shared)
        student.keys = sorted(
            {*student.keys, *term.settings.spellings.get(key, [])} if kind == "line" else student.keys
        )
        student.is_mixed = kind.startswith("namesake") and len(assignments) > 1
        student.id = "" if student.is_mixed else student.id
        lacking = [each.name for each in assignments if each.name not in student.counted]
        if roster:
            student.missing = [name for name in lacking if label in absent.get(name, ())]
        elif not student.unplaced and not student.is_mixed:
            student.missing = lacking
        students.append(student)
    return PageData(
        assignments=assignments,
        students=students,
        similar=_pairs(results, list(people.values())),
        unfinished=[name for name in results.unfinished if name],
        notices=results.notices,
    )


def _assignments(rows: list[Row]) -> list[Assignment]:
    found = {name: Assignment(name) for name in sorted({row.assignment for row in rows} - {""})}
    for row in rows:
        if assignment := found.get(row.assignment):
            assignment.max_score = max(assignment.max_score, row.max_score)
            for check in row.checks:
                if check.id not in assignment.checks:
                    assignment.checks[check.id] = f"{check.id} (extra credit)" if check.extra else check.id
    return list(found.values())


def _people(rows: list[Row], term: Term) -> dict[tuple[str, str], list[Row]]:
    """Each person's rows. One line of the roster is one person, under however many keys they handed in."""
    people = defaultdict[tuple[str, str], list[Row]](list, {("line", line): [] for line in term.settings.expected})
    for row in rows:
        people[_person(row, term)].append(row)
    for person, own in list(people.items()):
        counted = [row.assignment for row in own if row.counted and row.assignment]
        # The LMS may tell people apart who fit one line of the roster, or share a name.
        are_several = len(set(counted)) < len(counted)
        if are_several and person[0] == "name":
            people |= _namesakes(people.pop(person))
        elif are_several:
            people[person] = [row for row in own if row.student == own[0].student]
            for row in own:
                if row.student != own[0].student:
                    people["key", row.student].append(row)
    return people


def _namesakes(rows: list[Row]) -> dict[tuple[str, str], list[Row]]:
    """As many lines as one assignment has people of this name. Moodle's ids do not tell which is which in another."""
    lines, keys = defaultdict(list), defaultdict[str, dict[str, int]](dict)
    for row in rows:
        place = keys[row.assignment].setdefault(row.student, len(keys[row.assignment]))
        lines[f"namesake {place}", row.name].append(row)
    return lines


def _shared_failures(rows: list[Row], assignments: list[Assignment], term: Term) -> dict[int, list[int]]:
    """Fills in each assignment's, and returns their places by hand-in. One error that costs several checks is one."""
    failing = defaultdict[tuple[str, str, str], dict[int, Row]](dict)
    for row in (row for row in rows if row.counted):
        for check in (each for each in row.checks if each.failure and not each.passed):
            failing[row.assignment, check.failure, check.id].setdefault(row.hand_in, row)
    by_name, places = {each.name: each for each in assignments}, defaultdict(list)
    known: dict[tuple[str, str, frozenset[int]], Shared] = {}
    for (name, failure, check_id), members in sorted(failing.items(), key=lambda each: -len(each[1])):
        if len(members) > 1 and (key := (name, failure, frozenset(members))) in known:
            known[key].checks.append(check_id)
        elif len(members) > 1:
            first = next(iter(members.values()))
            message = next(each.message for each in term.results[first.hand_in].row.checks if each.id == check_id)
            known[key] = Shared([check_id], message, first.feedback)
            for hand_in in members:
                places[hand_in].append(len(by_name[name].shared))
            by_name[name].shared.append(known[key])
    return places


def _person(row: Row, term: Term) -> tuple[str, str]:
    known = term.students.get(row.student)
    if known and known.person:
        return "line", known.person
    if "moodle" in row.ids and row.name:  # Moodle's participant ids hold for one assignment only
        return "name", row.name
    return "key", row.student


def _student(rows: list[Row], label: str, shared: dict[int, list[int]]) -> Student:
    """`label` is their id and name on the roster, if they are on it."""
    if not rows:
        return Student(name=label)
    name = next((row.name for row in rows if row.name), rows[0].student)
    shown_id = next(iter(rows[0].aliases), rows[0].student)
    keys = {label}.union(*([row.name, *row.keys] for row in rows)) - {"", name}
    student = Student(name=name, id=shown_id if shown_id != name else "", keys=sorted(keys))
    for row in rows:
        if not row.assignment:
            student.unplaced.append(_work(row))
        elif row.counted:
            student.counted[row.assignment] = _work(row)
            student.counted[row.assignment].shared = shared.get(row.hand_in, [])
        else:
            student.uncounted.setdefault(row.assignment, []).append(_work(row))
    return student


def _work(row: Row) -> ShownRow:
    failed = [check for check in row.checks if not check.passed and not check.undecided]
    return ShownRow(
        file=row.file,
        feedback=row.feedback,
        status=row.status,
        score=row.score if row.status == "graded" else None,
        message=row.message,
        handed_in=row.handed_in,
        late=row.late,
        days_late=row.days_late,
        penalty=row.penalty,
        passed=[check.id for check in row.checks if check.passed and not check.undecided],
        failed=[check.id for check in failed],
        mistakes=list(dict.fromkeys(check.mistake for check in failed if check.mistake)),
        notes=list(dict.fromkeys(row.notes)),
        comment=row.comment,
    )


def _pairs(results: Results, people: list[list[Row]]) -> list[Pair]:
    if not results.similar:
        return []
    places = {(row.student, row.hand_in): (place, row.feedback) for place, rows in enumerate(people) for row in rows}
    pairs = []
    for each in results.similar:
        sides = [places[side] for side in zip(each.students, each.hand_ins, strict=True)]
        students, feedback = [place for place, _ in sides], [page for _, page in sides]
        pairs.append(Pair(each.assignment, students, feedback, each.share, each.passages))
    return pairs
