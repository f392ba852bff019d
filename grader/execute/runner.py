"""The trusted side of a run: hands jobs to a warm process, and reads what comes back."""

import json
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.checks.observations import Failure, Run
from grader.execute import machine, portable
from grader.execute.environment import Environment, own_environment
from grader.execute.job import Job
from grader.execute.messages import DONE, read_report
from grader.execute.preloads import modules_for, rungs_for
from grader.execute.protocol import END, GO_ON, Ending, Request, Scratch, encode, is_hung_up
from grader.execute.warm_client import RunnerFault, WarmProcess, setup_for
from grader.limits import Limits

RESTARTS = 6  # a killing cell costs one or two; after these, the values so far stand


class Runner:
    """One run at a time."""

    def __init__(
        self, *, confined: bool = True, private: Sequence[Path] = (), environment: Environment | None = None
    ) -> None:
        self.environment = environment or own_environment()
        self.setup = setup_for(confined=confined, private=list(private))
        self.sandbox = ""
        self.warm = WarmProcess(self.environment, self.setup)
        self._scratch: Scratch | None = None
        self._launchers: dict[str, socket.socket] = {}  # by the modules that each has
        self._launcher: socket.socket | None = None  # of the latest run
        self._is_paused = False
        self._paused_run: Run | None = None
        self._report_size = 0  # so far

    def preload(self, modules: list[str]) -> None:
        """Start importing now, without waiting for it."""
        self.warm.preload(rungs_for(modules))

    def confine_by(self, way: str) -> None:
        """For all later runs."""
        if way == self.setup.way:
            return
        self.setup.way = way
        self._let_go()  # the next run gets a new folder, and with it the new setup

    def prepare_for_forks(self) -> None:
        """Each fork of this process then gets its own folder and launchers from the same warm process."""
        self.warm.root()
        self._let_go()

    def _let_go(self) -> None:
        for launcher in self._launchers.values():
            launcher.close()
        self._scratch, self._launchers = None, {}
        self._is_paused, self._paused_run = False, None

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
            if any(machine.tells_of_a_full_disk(failure.message) for failure in run.failures):
                raise RunnerFault(f"the disk is full at {self.warm.root().parent}")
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
            self.warm.send(self._launcher, GO_ON)
            report, ending = self._outcome(jobs[0].limits)
            self._paused_run = after if ending.is_paused else None
        else:
            report, _ = self._attempt(replace(jobs[0], later=tuple(jobs[1:])))
        finished = report.split(DONE, len(jobs))[:-1]
        return [read_report(part + DONE, jobs[0].limits) for part in finished]

    def end_paused(self) -> None:
        if self._is_paused:
            self._is_paused, self._paused_run = False, None
            self.warm.send(self._launcher, END)
            with suppress(RunnerFault):  # the next run gets another launcher
                self.warm.receive(self._launcher)

    def _attempt(self, job: Job, *, may_pause: bool = False) -> tuple[bytes, Ending]:
        self.end_paused()
        rungs = rungs_for(job.modules or [])
        scratch = self._connect(rungs)
        scratch.job.write_bytes(self._pickled(job))  # by file, so that no warm process ever holds it
        self._report_size = 0
        self.warm.send(self._launcher, encode(Request(rungs, job.limits, may_pause)))
        return self._outcome(job.limits)

    def _connect(self, rungs: list[list[str]]) -> Scratch:
        if not self.warm.is_alive:
            self.close()
            self.warm = WarmProcess(self.environment, self.setup)
        elif any(map(is_hung_up, self._launchers.values())):  # its last run may have left files, so leave the folder
            self._let_go()
        self._scratch = self._scratch or self.warm.new_scratch()
        self._launcher = self._launchers.get(str(rungs)) or self.warm.new_launcher(rungs, self._scratch)
        if self._launcher:
            self._launchers[str(rungs)] = self._launcher
        return self._scratch

    def _outcome(self, limits: Limits) -> tuple[bytes, Ending]:
        """What has been reported since the last reading, and how the run ended."""
        assert self._scratch
        self._is_paused, self._paused_run = False, None
        ending = Ending(**json.loads(self.warm.receive(self._launcher)))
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
        self._let_go()
        self.warm.close()
