"""Which of the files that a student handed in are beside their notebook when it runs."""

from grader.course.assignment import Assignment
from grader.execute.job import RENAMING


def files_for_run(assignment: Assignment, data: dict[str, bytes], own: dict[str, bytes]) -> dict[str, bytes]:
    """`data` is the course's, published or hidden. It also takes the place of the student's copies of it."""
    given = assignment.published.files
    by_content = {content: name for name, content in given.items() if content}
    keeps_modules = any(lesson.keeps_modules for lesson in assignment.lessons.values())
    # The student's edit of a given module is what runs, unless the assignment's own tool would restore it.
    from_course = {_plain_name(name) for name in given if keeps_modules or not name.endswith(".py")}
    files = dict(data)
    for name, content in own.items():
        if _plain_name(name) not in from_course:  # or the run is led to the course's file of that name
            files[name] = data[by_content[content]] if content in by_content else content
    return files


def _plain_name(path: str) -> str:
    return RENAMING.sub("", path.rpartition("/")[2].casefold())
