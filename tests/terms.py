"""A course whose notebooks state their own score, so that whole terms can be played without running any."""

import contextlib
import csv
import hashlib
import json
import re
import zipfile
from contextlib import nullcontext
from pathlib import Path

from corpus import as_bytes
from grader.batch.grading import Outcome
from grader.batch.receiving import Given
from grader.batch.run import Batch
from grader.checks.reason import because
from grader.course.locate import Course
from grader.files import write_tree
from grader.gradebook.export import export
from grader.judge.judging import Judged
from grader.pages.publish import publish
from grader.record import opening
from grader.record.entering import enter
from grader.record.evidence import Answer
from grader.record.marks_file import Marking
from grader.record.rows import CheckResult, Row
from grader.record.term import RosterFile

SOLVER = "from grader import answer\n@answer(points={}, confirm=False)\ndef x(): return 1\n"


class Killed(BaseException):
    """Unlike an interrupt, it lets nothing be published."""


def work(tenths, tag=""):
    """A notebook that earns so many tenths of the points."""
    return as_bytes([f"tenths = {tenths}  # {tag}"])


def essay(text, tenths=10):
    """A notebook with 4 of its points in a question for a person. `text` is words and spaces."""
    return work(tenths, f"essay: {text}")


def _add_essay(text, row, judged):
    share = (row.max_score - 4) / row.max_score
    row.checks = [
        CheckResult(id="x", points=row.checks[0].points * share, max_points=row.max_score - 4),
        CheckResult(id="why", max_points=4, undecided=True, reasons=(because("to_be_marked"),)),
    ]
    model = b"<p>The step is too large.</p>"
    sha256 = hashlib.sha256(model).hexdigest()
    judged.models[sha256] = model
    judged.evidence.answers["why"] = Answer(html=f"<p>{text}</p>", key=text, is_blank=not text, model=sha256)


class StatedScores(Batch):
    survives = None  # notebooks

    def _pool(self, settings, assignments):
        return nullcontext(self)

    def run(self, tasks=None):
        return super().run() if tasks is None else self._outcomes(tasks)

    def _outcomes(self, tasks):
        for number, (key, task) in enumerate(tasks):
            if number == self.survives:
                raise Killed
            most = self.course.load(task.assignment).max_score
            tenths = max(int(re.search(rb"tenths = (\d+)", each)[1]) for each in task.notebooks.values())
            row = Row(student="", file="", assignment=task.assignment, max_score=most)
            row.checks = [CheckResult(id="x", points=most * tenths / 10, max_points=most)]
            judged = Judged(page="the notebook")
            if stated := re.search(rb"essay: ?([\w ]*)", b"".join(task.notebooks.values())):
                _add_essay(stated[1].decode(), row, judged)
            row.add_up()
            yield key, Outcome(row, judged)


class Instructor:
    def __init__(self, folder, assignments=("hw1", "hw2")):
        self.folder, self.out = folder, folder / "results"
        for name in assignments:
            self.set_points(name, 10)

    def set_points(self, assignment, points):
        self.put({f"reference/{assignment}/solver.py": SOLVER.format(points).encode()})

    def put(self, files):
        """A number stands for a notebook of that score, which no other is the same as."""
        write_tree(
            self.folder, {name: work(each, name) if isinstance(each, int) else each for name, each in files.items()}
        )

    def put_zip(self, name, members, day=1):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(self.folder / name, "w") as archive:
            for member, each in members.items():
                time = (2027, 1 + day // 28, 1 + day % 28, 9, 0, 0)
                archive.writestr(zipfile.ZipInfo(member, time), work(each, member) if isinstance(each, int) else each)

    def grade(self, *paths, survives=None, roster=None, assignment=None, pulls=(), **given):
        roster = roster and RosterFile(str(self.folder / roster), None, "utf-8")
        paths = [self.folder / path for path in paths]
        batch = StatedScores(paths=paths, out=self.out, course=Course(self.folder), assignment=assignment)
        batch.given, batch.pulls = Given(roster=roster, **given), list(pulls)
        batch.survives = survives
        with contextlib.suppress(Killed):
            return batch.run()
        return None

    def results(self):
        return publish(opening.open_record(self.out))

    def counted(self, assignment="hw1"):
        return {row.student: row for row in self.results().submissions if row.counted and row.assignment == assignment}

    def scores(self, assignment="hw1"):
        return {student: row.score for student, row in self.counted(assignment).items()}

    def mark(self, row, **fields):
        """Several marks at once, as in `marks.json`."""
        marking = Marking(**{"student": row.student, "assignment": row.assignment, "sha256": row.sha256} | fields)
        record = opening.open_record(self.out)
        with record.transaction() as transaction:
            term, _ = opening.load(record, transaction)
            enter(marking, term.hand_ins[row.hand_in], "Kim", term, transaction, term.settings.run)

    def set_deadline(self, **deadline):
        (self.out / "marks.json").write_text(json.dumps({"deadlines": {"hw1": deadline}}), encoding="utf-8")

    def export(self, sheet, assignment="hw1", **options):
        """The filled sheet's lines, and what is printed."""
        self.results()
        self.put({"sheet.csv": sheet.encode()})
        notes = export(
            self.folder / "sheet.csv", self.out, self.folder / "filled.csv", assignment=assignment, **options
        )
        return list(csv.DictReader(Path(self.folder, "filled.csv").read_text(encoding="utf-8-sig").splitlines())), notes
