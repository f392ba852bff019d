"""Random terms against a simple model: each student's latest work counts, by the current solver, with its marks."""

import random
from dataclasses import dataclass

import pytest

from grader.errors import GradeError
from terms import Instructor, work

STUDENTS = {"ann": 11, "bob": 12, "cy": 13}
SHEET = "Name,Canvas ID\n" + "".join(f"{name},{number}\n" for name, number in STUDENTS.items())


@dataclass(eq=False)
class Work:
    number: int
    tenths: int
    mark: float | None = None


class Term:
    def __init__(self, folder, seed, layout):
        self.instructor, self.random, self.layout = Instructor(folder), random.Random(seed), layout
        self.points = {"hw1": 10, "hw2": 10}
        self.graded_for = dict(self.points)  # the points at the last run
        self.uploaded = {name: {} for name in self.points}
        self.seen = {name: {} for name in self.points}  # the latest of each student's that `grade` has been given
        self.marked = set()
        self.downloads = {}  # path: (assignment, its works)
        self.clock = 0

    def hand_in(self):
        self.clock += 1
        assignment, student = self.random.choice(list(self.points)), self.random.choice(list(STUDENTS))
        self.uploaded[assignment][student] = Work(self.clock, self.random.randrange(11))

    def _member(self, assignment, student, each):
        return {
            "canvas": f"{student}_{STUDENTS[student]}_{500 + each.number}_{assignment}.ipynb",
            "moodle": f"{student}_{STUDENTS[student]}{assignment[-1]}_assignsubmission_file/{assignment}.ipynb",
            "folders": f"{student}/{assignment}.ipynb",
        }[self.layout]

    def download(self):
        self.clock += 1
        assignment = self.random.choice(list(self.points))
        works = dict(self.uploaded[assignment])
        members = {self._member(assignment, name, each): work(each.tenths, each.number) for name, each in works.items()}
        if not works:
            return
        if self.layout == "folders":  # one folder, in which a resubmission takes the old file's place
            path = next(iter(self.downloads), "submissions")
            self.instructor.put({f"{path}/{name}": content for name, content in members.items()})
            self.downloads[path] = self.downloads.get(path, {}) | {assignment: works}
        else:
            path = self.random.choice(["submissions.zip", f"submissions ({self.clock}).zip"])
            self.instructor.put_zip(path, members, day=self.clock)
            self.downloads[path] = {assignment: works}

    def move(self):
        if self.downloads:
            self.clock += 1
            old = self.random.choice(list(self.downloads))
            new = f"archive/week{self.clock}" + (".zip" if old.endswith(".zip") else "")
            (self.instructor.folder / "archive").mkdir(exist_ok=True)
            (self.instructor.folder / old).rename(self.instructor.folder / new)
            self.downloads[new] = self.downloads.pop(old)

    def grade(self, survives=None):
        paths = self.random.sample(list(self.downloads), self.random.randint(0, min(len(self.downloads), 3)))
        if paths:
            self.grade_paths(paths, survives)

    def grade_paths(self, paths, survives=None):
        self.instructor.grade(*paths, survives=survives)
        self.graded_for = dict(self.points)
        for path in paths:
            for assignment, works in self.downloads[path].items():
                for student, each in works.items():
                    latest = self.seen[assignment].get(student, each)
                    self.seen[assignment][student] = max(latest, each, key=lambda one: one.number)

    def kill(self):
        self.grade(survives=self.random.randrange(3))

    def edit_solver(self):
        assignment = self.random.choice(list(self.points))
        self.points[assignment] += 10
        self.instructor.set_points(assignment, self.points[assignment])

    def mark(self):
        assignment = self.random.choice(list(self.points))
        rows = list(self.instructor.counted(assignment).values()) if self.seen[assignment] else []
        if rows and (row := self.random.choice(rows)).status != "error":
            student, score = row.student.partition("_")[0], self.random.randrange(11)
            self.instructor.mark(row, score=score, counts=row.asks)
            self.seen[assignment][student].mark = score
            self.marked.add((assignment, student))

    def check(self):
        """Returns how many scores were exported."""
        exported = 0
        for assignment, works in self.seen.items():
            try:
                lines, _ = self.instructor.export(SHEET, assignment) if works else ([], [])
            except GradeError as error:
                assert "unfinished" in str(error)
                continue
            for line in lines:
                each = works.get(line["Name"])
                if line[assignment]:
                    scored = self.graded_for[assignment] * each.tenths / 10
                    assert float(line[assignment]) == (scored if each.mark is None else each.mark)
                    exported += 1
                elif each:  # only newer work may wait: after a mark, or where it earns nothing
                    assert (assignment, line["Name"]) in self.marked or not each.tenths
                    assert each.mark is None
        return exported


@pytest.mark.parametrize("layout", ["canvas", "moodle", "folders"])
@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))])
def test_the_export_equals_the_models_or_waits_for_a_person(tmp_path, layout, seed):
    term, exported = Term(tmp_path, seed, layout), 0
    steps = [term.hand_in, term.download, term.grade] * 3 + [term.move, term.kill, term.edit_solver, term.mark]
    for _ in range(70):
        step = term.random.choice(steps)
        step()
        exported += term.check() if step in (term.grade, term.kill, term.mark) else 0
    while not term.downloads:
        term.hand_in()
        term.download()
    term.grade_paths(list(term.downloads))
    assert exported + term.check()
