"""Why nothing in a notebook earned the points, where the answer may have any name."""

from grader.checks import printing
from grader.checks.by_name.explaining import Explanation
from grader.checks.matchers import asked_form
from grader.checks.observations import Observation
from grader.checks.reason import because
from grader.checks.references import KnownMistake
from grader.checks.searching.candidates import final, is_scipy_result, likeliest
from grader.checks.values.forms import shape_of
from grader.checks.verdict import Doubt, Verdict, doubt_for, failed

MAX_LATEST = 100  # values that are compared with the known mistakes


class SearchExplanation(Explanation):
    def latest(self, candidates: list[Observation]) -> list[Observation]:
        """What came before the check's own name was only a step to it."""
        if self.has_task and (named := super().latest(candidates)):
            return named
        last = final(candidates, self.work)
        since = next((each for each in last if each.place.is_variable(self.check.name)), None)
        moment = self.work.notebook.moment
        recent = [each for each in last if since is None or moment(each.place) >= moment(since.place)]
        return sorted(recent[:MAX_LATEST], key=lambda each: each.place.seen != "variable")

    def is_superseded(self, found: Observation, mistake: KnownMistake) -> bool:
        """Whether it is a worked example, which uses no input, and the student went on to another value."""
        if mistake.inputs or found.place.is_variable(self.check.name):
            return False
        moment = self.work.notebook.moment
        later = [each for each in self.candidates if moment(each.place) > moment(found.place)]
        return any(not self.check.matcher.matches(each.value, found.value) for each in later if each.place.name)

    def _attempt(self, named: Observation | None) -> Observation | None:
        if named is None:
            return None if self.check.pinned else likeliest(self.check, self.candidates, self.work)
        if self.has_task or self.check.implied:
            return named
        moment = self.work.notebook.moment  # the check's name may hold only an optimiser's starting guess
        later = [each for each in self.candidates if moment(each.place) > moment(named.place)]
        return next(filter(is_scipy_result, reversed(later)), named)

    def _absent(self) -> Verdict:
        name = self.check.name
        if self.has_task or self.check.pinned:
            return super()._absent()
        if not self.check.implied:
            return failed(because("value_missing", name=name), asked_form(self.expected))
        if wrong := [source for source in self.check.sources if self.earlier[source].outcome == "failed"]:
            return failed(because("step_after_wrong", name=name, sources=", ".join(wrong)))
        since = max((self.earlier[source].cell or 0 for source in self.check.sources), default=0)
        drawn = [each.place for each in self.work.run.observations if each.place.seen == "drawn"]
        if drawn and drawn[-1].cell >= since:
            return failed(because("wrong_line", name=name, cell=drawn[-1].cell), cell=drawn[-1].cell)
        missing = failed(because("step_missing", name=name))
        return missing.unless(self._printed_row_by_row(since))

    def _printed_row_by_row(self, since: int) -> Doubt | None:
        """No search reads such text, so a person does."""
        rows, position = shape_of(self.expected)[:1], self.work.notebook.code.position
        for cell, run in printing.fresh_runs(self.work.run).items():
            is_later = position.get(cell, -1) >= position.get(since, 0)
            if rows and is_later and run.stdout.count("\n") >= rows[0] > 1:
                return doubt_for(because("maybe_printed", cell=cell), cell)
        return None
