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
from grader.execute.protocol import END, GO_ON, STANDINS, Ending, Request, Scratch, Setup, encode
from grader.execute.sandbox.paths import package_folders
from grader.limits import Limits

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
        self._is_paused = False
        self._paused_run: Run | None = None
        self._report_size = 0  # so far
        self._warm = subprocess.Popen(
            [self.environment.python, "-m", "grader.execute.warm"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
            cwd=Path(sys.executable).anchor,
            start_new_session=True,  # it must outlive a kill of our group, to clean up
        )
        self._send(encode(self.setup))

    def _send(self, line: bytes) -> None:
        assert self._warm.stdin
        with suppress(BrokenPipeError):  # `_receive` will tell why
            self._warm.stdin.write(line)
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
        self.end_paused()
        self._send(encode(Request(rungs_for(modules))))

    def run(self, job: Job, *, may_pause: bool = False) -> Run:
        """Run the cells. Where one kills the process, start again and stop that cell short of it.

        With `may_pause`, the process then waits for `run_together`, until anything else is asked for.
        """
        if job.modules is None:
            job = replace(job, modules=modules_for(job.cells.values()))
        stops, seconds, retried = dict(job.stops), job.limits.notebook_seconds, False
        for _ in range(RESTARTS):
            limits = replace(job.limits, notebook_seconds=seconds)
            report, ending = self._attempt(replace(job, stops=stops, limits=limits), may_pause=may_pause)
            run = read_report(report, limits)
            run.stops, run.seconds = dict(stops), ending.seconds
            if "done" in run.flags:
                self._paused_run = run if ending.is_paused else None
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

    def run_together(self, jobs: Sequence[Job], after: Run) -> list[Run]:
        """In one process, one after the other: that of `after`, if it waits. Only those that finished are returned.

        The report of `after` has been read by now, so nothing of these jobs can get into it.
        """
        if self._scratch and after is self._paused_run:
            with self._scratch.sequel.open("ab") as sequel:
                sequel.write(self._pickled(tuple(jobs)))
            self._send(GO_ON)
            report, _ = self._outcome(jobs[0].limits)
        else:
            report, _ = self._attempt(replace(jobs[0], later=tuple(jobs[1:])))
        finished = report.split(DONE, len(jobs))[:-1]
        return [read_report(part + DONE, jobs[0].limits) for part in finished]

    def end_paused(self) -> None:
        if self._is_paused:
            self._is_paused, self._paused_run = False, None
            self._send(END)
            with suppress(RunnerFault):  # the next run starts another warm process
                self._receive()

    def _attempt(self, job: Job, *, may_pause: bool = False) -> tuple[bytes, Ending]:
        self.end_paused()
        if self._warm.poll() is not None:
            self.close()
            self._start()
        if self._scratch is None:
            self._scratch = Scratch(Path(json.loads(self._receive())))
        self._scratch.job.write_bytes(self._pickled(job))  # by file, so that the warm process never holds it
        self._report_size = 0
        self._send(encode(Request(rungs_for(job.modules or []), job.limits, may_pause)))
        return self._outcome(job.limits)

    def _outcome(self, limits: Limits) -> tuple[bytes, Ending]:
        """What has been reported since the last reading, and how the run ended."""
        assert self._scratch
        self._is_paused, self._paused_run = False, None
        ending = Ending(**json.loads(self._receive()))
        self._is_paused = ending.is_paused
        if ending.fault:
            raise RunnerFault(ending.fault)
        self.sandbox = ending.sandbox
        with self._scratch.report.open("rb") as report:
            start, self._report_size = self._report_size, os.fstat(report.fileno()).st_size
            report.seek(start)
            return report.read(min(max(self._report_size - start, 0), limits.report_bytes)), ending

    def _pickled(self, jobs: Job | tuple[Job, ...]) -> bytes:
        return portable.dumps(jobs, same_libraries=self.environment.is_own)

    def close(self) -> None:
        self._warm.terminate()
        self._warm.communicate()
        self._errors.close()
        if self._scratch:  # left only if the warm process was killed outright
            remove_tree(self._scratch.root)


def _locate(names: list[str]) -> dict[str, str]:
    """The file of each module that this platform has."""
    return {name: spec.origin for name in names if (spec := find_spec(name)) and spec.origin}
