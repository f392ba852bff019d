"""Which of the files that a student handed in are beside their notebook when it runs, and where."""

from collections.abc import Collection

from grader.checks.source.bindings import bound_in_text
from grader.course.assignment import Assignment
from grader.execute.job import RENAMING


def with_modules_placed(assignment: Assignment, own: dict[str, bytes]) -> dict[str, bytes]:
    """Each of the student's modules is also where the handout has it. An LMS drops folders, and people rename files."""
    given = assignment.published.files
    homes = {name: _home(name, content, assignment) for name, content in own.items() if _is_module(name)}
    placed = {name: content for name, content in own.items() if homes.get(name, name) == name or name not in given}
    for home in _editable(assignment):
        ranks = {name: _rank(name, own[name], home, given[home]) for name in homes if homes[name] == home}
        best = {own[name] for name in ranks if ranks[name] == max(ranks.values())}
        if len(best) == 1:  # else it counts as missing, and a person looks
            placed[home] = best.pop()
    return placed


def own_modules(assignment: Assignment, own: dict[str, bytes]) -> dict[str, str]:
    """The text of those that run as the student wrote them."""
    files = files_for_run(assignment, assignment.published.files, own)
    given, editable = set(assignment.published.files.values()), _editable(assignment)
    theirs = (name for name in own if name.endswith(".py") and files.get(name) == own[name])
    return {name: own[name].decode(errors="replace") for name in theirs if name in editable or own[name] not in given}


def files_for_run(assignment: Assignment, data: dict[str, bytes], own: dict[str, bytes]) -> dict[str, bytes]:
    """`data` is the course's, published or hidden. It also takes the place of the student's copies of it."""
    given, editable = assignment.published.files, _editable(assignment)
    by_content = {content: name for name, content in given.items() if content}
    from_course = {_plain_name(name): name for name in given if name not in editable}
    files = dict(data)
    for name, content in own.items():
        namesake = None if name in editable else from_course.get(_plain_name(name))
        if not namesake:
            files[name] = data[by_content[content]] if content in by_content else content
        elif name.endswith(".py"):  # for any other file, the run is led to the course's of that name
            files.setdefault(name, data[namesake])
    return files


def _editable(assignment: Assignment) -> Collection[str]:
    """The given files of which the student's version runs."""
    stated = [*assignment.modules_to_write, *assignment.settings.students_edit]
    if stated or any(lesson.tool for lesson in assignment.lessons.values()):  # their tools restore the others
        return [name for name in stated if name in assignment.published.files]
    return [name for name in assignment.published.files if name.endswith(".py")]


def _home(name: str, content: bytes, assignment: Assignment) -> str:
    """The given module that a student's file is: one of that name, or else one whose tasks it defines."""
    given, defined = assignment.published.files, _defined(content)
    namesakes = [each for each in given if _plain_name(each) == _plain_name(name)]
    alike = [each for each, module in assignment.modules.items() if not defined.isdisjoint(module.tasks)]

    def likeness(home: str) -> tuple[int, bool]:
        return len(defined & _defined(given[home])), _lies_at(name, home)

    return max(namesakes or alike, key=likeness, default=name)


def _rank(name: str, content: bytes, home: str, stub: bytes) -> tuple[bool, ...]:
    """Of several files that could be the module: one that was worked on, and then the nearest to its place."""
    return content.split() != stub.split(), name == home, _lies_at(name, home), _plain_name(name) == _plain_name(home)


def _lies_at(name: str, home: str) -> bool:
    return f"/{name}".endswith(f"/{home}")


def _defined(content: bytes) -> set[str]:
    """Also where it has a syntax error."""
    return bound_in_text(content.decode(errors="replace"))


def _is_module(name: str) -> bool:
    return _plain_name(name).endswith(".py")


def _plain_name(path: str) -> str:
    return RENAMING.sub("", path.rpartition("/")[2].casefold())
