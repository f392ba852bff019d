"""Whether this machine can grade safely, and what to do if it cannot."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from grader.errors import GradeError
from grader.execute import selftest
from grader.execute.environments.environment import Environment, existing_environment, own_environment
from grader.execute.environments.requirements import environment_for
from grader.execute.runner import Runner
from grader.limits import MB, Limits
from grader.workers.pool import cores


def examine(course: Path | None, python: str | None) -> tuple[list[str], bool]:
    """The lines to print, and whether all is well. It runs the self-test that grading runs."""
    lines = []
    try:
        environment = _environment(course, python)
        lines.append(f"Python:    {environment.installed['python']} at {environment.python}")
        lines.append(f"Libraries: {_libraries(environment)}")
        lines.append(f"Scratch:   {_scratch()}")
        private = [course / "reference"] if course else []
        with closing(Runner(private=private, environment=environment)) as runner:
            lines.append(f"Sandbox:   {selftest.prove(runner)}")
    except GradeError as fault:
        return [*lines, str(fault), "This machine cannot grade safely yet."], False
    return [*lines, "This machine can grade safely."], True


def _environment(course: Path | None, python: str | None) -> Environment:
    if course:
        return environment_for(course, python)
    return existing_environment(python, python) if python else own_environment()


def _libraries(environment: Environment) -> str:
    versions = sorted(environment.versions.items())
    return ", ".join(f"{name} {version}" for name, version in versions if name != "python")


def _scratch() -> str:
    folder = tempfile.gettempdir()
    free = shutil.disk_usage(folder).free // MB
    wanted = cores() * Limits().disk_mb
    if free < wanted:
        return f"only {free:,} MB free in {folder}, and notebooks may write {wanted:,} MB. TMPDIR names another folder."
    return f"{free:,} MB free in {folder}"
