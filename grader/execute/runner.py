"""The trusted side of a run: hands jobs to a warm process, and reads what comes back."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from grader.checks.observations import Failure, Run
from grader.execute import portable
from grader.execute.cleanup import remove_tree
from grader.execute.environment import Environment, own_environment
from grader.execute.job import Job
from grader.execute.messages import DONE, read_report
from grader.execute.preloads import modules_for, rungs_for
from grader.execute.protocol import STANDINS, Ending, Request, Scratch, Setup, encode
from grader.execute.sandbox.paths import package_folders

RESTARTS = 6
PASSED_ON = ["LD_LIBRARY_PATH", "SYSTEMROOT", "OPENBLAS_CORETYPE", "GRADE_LANDLOCK_VERSION", "GRADE_NO_FORK"]
PASSED_ON += ["TMPDIR", "TEMP"]  # where the scratch folder goes; a notebook sees its own
# What a run needs beside NumPy and IPython. Each works on any Python 3.10 or later, so another Python borrows ours.
LENT = ["matplotlib_fontja", "nono_py", "psutil", "py_landlock", "pyseccomp"]


class RunnerFault(Exception):
    """The run could not be made, through no fault of the notebook."""


class Runner:
    """One warm process, and one run at a time."""

    def __init__(
        self, *, confined: bool = True, private: Sequence[Path] = (), environment: Environment | None = None
    ) -> None:
        self.environment = environment or own_environment()
        font_cache = platformdirs.user_cache_path("grade") / "matplotlib"
        lent = [file.removesuffix("__init__.py") for file in _locate(LENT).values()]
        self.setup = Setup(confined, [str(path.resolve()) for path in private], str(font_cache), lent)
        self.sandbox = ""
        self._start()

    def _start(self) -> None:
        environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        libraries = package_folders() if self.environment.is_own else []  # another Python finds its own
        environment |= {
            "PYTHONPATH": os.pathsep.join([str(STANDINS), *libraries]),
            "PYTHONNOUSERSITE": "1",
            "GRADE_LENT": json.dumps(_locate(["grader", *LENT])),  # for sitecustomize
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PATH": os.defpath + os.pathsep + "/sbin",  # ctypes finds libraries with ldconfig
            "MALLOC_ARENA_MAX": "2",  # or each thread would reserve 64 MB of the memory limit
        }
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._scratch: Scratch | None = None
        self._warm = subprocess.Popen(
            [self.environment.python, "-m", "grader.execute.warm"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
            cwd=Path(sys.executable).anchor,
            start_new_session=True,  # it must outlive a kill of our group, to clean up
        )
        self._send(self.setup)

    def _send(self, message: object) -> None:
        assert self._warm.stdin
        with suppress(BrokenPipeError):  # `_receive` will tell why
            self._warm.stdin.write(encode(message))
            self._warm.stdin.flush()

    def _receive(self) -> bytes:
        assert self._warm.stdout
        line: bytes = self._warm.stdout.readline()
        if not line:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().splitlines()[-1:]
            raise RunnerFault(f"the runner stopped: {''.join(last_words) or 'it was killed'}")
        return line

    def preload(self, modules: list[str]) -> None:
        """Start importing now, without waiting for it."""
        self._send(Request(rungs_for(modules)))

    def run(self, job: Job) -> Run:
        """Run the cells. Where one kills the process, start again and stop that cell short of it."""
        if job.modules is None:
            job = replace(job, modules=modules_for(job.cells.values()))
        stops, seconds, retried = dict(job.stops), job.limits.notebook_seconds, False
        for _ in range(RESTARTS):
            limits = replace(job.limits, notebook_seconds=seconds)
            report, ending = self._attempt(replace(job, stops=stops, limits=limits))
            run = read_report(report, limits)
            run.stops, run.seconds = dict(stops), ending.seconds
            if "done" in run.flags:
                return run
            seconds -= ending.seconds
            reason = ending.limit or "Python crashed or was made to exit"
            if seconds <= 0:
                break
            if ending.limit or retried:  # a first crash may have been this machine's doing
                stops[ending.cell] = (0 if ending.cell in stops else ending.step, reason)
            retried = True
        run.failures.append(Failure(ending.cell, 0, "Stopped", f"{reason}, and the later cells did not run"))
        return run

    def run_together(self, jobs: Sequence[Job]) -> list[Run]:
        """In one process, one after the other. Only those that finished are returned."""
        report, _ = self._attempt(replace(jobs[0], later=tuple(jobs[1:])))
        finished = report.split(DONE, len(jobs))[:-1]
        return [read_report(part + DONE, jobs[0].limits) for part in finished]

    def _attempt(self, job: Job) -> tuple[bytes, Ending]:
        if self._warm.poll() is not None:
            self.close()
            self._start()
        if self._scratch is None:
            self._scratch = Scratch(Path(json.loads(self._receive())))
        self._scratch.job.write_bytes(self._pickled(job))  # by file, so that the warm process never holds it
        self._send(Request(rungs_for(job.modules or []), job.limits))
        ending = Ending(**json.loads(self._receive()))
        if ending.fault:
            raise RunnerFault(ending.fault)
        self.sandbox = ending.sandbox
        with self._scratch.report.open("rb") as report:
            size = min(os.fstat(report.fileno()).st_size, job.limits.report_bytes)
            return report.read(size), ending

    def _pickled(self, job: Job) -> bytes:
        return portable.dumps(job, same_libraries=self.environment.is_own)

    def close(self) -> None:
        self._warm.terminate()
        self._warm.communicate()
        self._errors.close()
        if self._scratch:  # left only if the warm process was killed outright
            remove_tree(self._scratch.root)


def _locate(names: list[str]) -> dict[str, str]:
    """The file of each module that this platform has."""
    return {name: spec.origin for name in names if (spec := find_spec(name)) and spec.origin}
