"""The trusted side of a run: hands jobs to a warm process, and reads what comes back."""

import functools
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.checks.observations import Failure, Run
from grader.checks.reason import because
from grader.execute import portable
from grader.execute.checkpoints import Checkpoint, Checkpoints
from grader.execute.environments.environment import Environment, own_environment
from grader.execute.host import machine
from grader.execute.job import Job
from grader.execute.messages import read_report
from grader.execute.preloads import modules_for, rungs_for
from grader.execute.protocol import Ending, Request, Scratch, encode, is_hung_up
from grader.execute.warm_client import FORKS, RunnerFault, WarmProcess, setup_for
from grader.limits import MB
from grader.words.wording import worded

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
        self._checkpoints = Checkpoints(self._new_checkpoint)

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
        self._checkpoints.clear()
        self._scratch, self._launchers = None, {}

    def run(self, job: Job) -> Run:
        """Run the cells. Where one kills the process, start again and stop that cell short of it."""
        if job.modules is None:
            job = replace(job, modules=modules_for(job.cells.values()))
        stops, seconds, retried = dict(job.stops), job.limits.notebook_seconds, False
        for _ in range(RESTARTS):
            run, ending = self._attempt(replace(job, stops=stops), seconds)
            self._rule_out_a_full_disk(run, job)
            run.stops = dict(stops)
            if "done" in run.flags:
                return run
            seconds -= ending.seconds
            reason = ending.limit or because("crash")
            if seconds <= 0:
                break
            if ending.limit or retried:  # a first crash may have been this machine's doing
                stops[ending.cell] = (0 if ending.cell in stops else ending.step, reason)
            retried = True
        limit = because("and_no_more", limit=reason)
        run.failures.append(Failure(ending.cell, 0, "Stopped", worded(limit), limit=limit))
        return run

    def _rule_out_a_full_disk(self, run: Run, job: Job) -> None:
        """A notebook can raise any text, so the disk is asked whether a run has all the room that it may use."""
        if any(machine.tells_of_a_full_disk(failure.message) for failure in run.failures):
            home = self._folder().home
            if not machine.has_room(home, job.limits.disk_mb * MB):
                raise RunnerFault(f"the disk is full at {self.warm.root().parent}")

    def _attempt(self, job: Job, seconds: float) -> tuple[Run, Ending]:
        """`seconds` is what is left of the notebook's time."""
        self._replace_what_has_died()
        with suppress(RunnerFault):  # a checkpoint may be killed for its memory. Any other fault will come again
            checkpoint = self._checkpoints.latest_for(job) if FORKS else None
            if checkpoint and checkpoint.ending.seconds < seconds:
                rest = replace(job, shared=checkpoint.cells, files={})
                run, ending = self._launch(checkpoint.launcher, rest, seconds - checkpoint.ending.seconds)
                ending.seconds += checkpoint.ending.seconds
                return checkpoint.followed_by(run, job), ending
        self._replace_what_has_died()
        return self._launch(self._launcher_for(job), replace(job, shared=0), seconds)

    def _new_checkpoint(self, opening: Job) -> Checkpoint:
        launcher = self.warm.new_launcher(rungs_for(opening.modules or []), self._folder())
        assert launcher
        run, ending = self._launch(launcher, opening, opening.limits.notebook_seconds, is_checkpoint=True)
        return Checkpoint(opening, launcher, run, ending)

    def _launcher_for(self, job: Job) -> socket.socket | None:
        rungs = rungs_for(job.modules or [])
        launcher = self._launchers.get(str(rungs)) or self.warm.new_launcher(rungs, self._folder())
        if launcher:
            self._launchers[str(rungs)] = launcher
        return launcher

    def _folder(self) -> Scratch:
        self._scratch = self._scratch or self.warm.new_scratch()
        return self._scratch

    def _replace_what_has_died(self) -> None:
        if not self.warm.is_alive:
            self.close()
            self.warm = WarmProcess(self.environment, self.setup)
        elif any(map(is_hung_up, self._launchers.values())):
            self._let_go()

    def _launch(
        self, launcher: socket.socket | None, job: Job, seconds: float, *, is_checkpoint: bool = False
    ) -> tuple[Run, Ending]:
        scratch, limits = self._folder(), replace(job.limits, notebook_seconds=seconds)
        scratch.job.write_bytes(self._pickled(job))  # by file, so that no warm process ever holds it
        self.warm.send(launcher, encode(Request(rungs_for(job.modules or []), limits, is_checkpoint)))
        try:
            ending = Ending.decode(self.warm.receive(launcher))
        except RunnerFault:
            self._let_go()  # the run may have left files, so leave its folder
            raise
        if ending.fault:
            raise RunnerFault(ending.fault)
        self.sandbox = ending.sandbox
        with scratch.report.open("rb") as report:
            size = min(scratch.report.stat().st_size, limits.report_bytes)
            return read_report(report.read(size), limits), ending

    def _pickled(self, job: Job) -> bytes:
        """The arguments of calls are pickled apart, so that a run loads them only once it is confined."""
        dumps = functools.partial(portable.dumps, same_libraries=self.environment.is_own)
        needs = replace(job.needs, calls=tuple(replace(each, arguments=[]) for each in job.needs.calls))
        return dumps(replace(job, needs=needs, arguments=tuple(dumps(each.arguments) for each in job.needs.calls)))

    def close(self) -> None:
        self._let_go()
        self.warm.close()
