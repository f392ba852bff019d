"""A fork of a checkpoint goes on as if it had run the given cells itself, and shares nothing with a classmate's."""

import sys
from contextlib import closing
from textwrap import dedent

import psutil
import pytest

import hosts
from grader.checks.needs import Needs
from grader.execute import checkpoints
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.limits import Limits
from homework import MEAN, SHOP, SHOP_CSV, asked
from support import errors, eventually, printed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

STAMP = "import os\nstamp = os.urandom(8).hex()"  # the same in two runs only if they share it


def run(runner, given, *own, **options):
    cells = {number: dedent(cell).strip() for number, cell in enumerate([*given, *own], 1)}
    return runner.run(Job(cells=cells, shared=len(given), **options))


@pytest.fixture(scope="module", params=hosts.SANDBOXES)
def confined(request):
    with closing(hosts.runner_under(request.param)) as runner:
        yield runner


def test_the_given_cells_run_once_for_each_data_set(confined):
    stamps = [printed(run(confined, [STAMP], f"print(stamp)  # {n}", files={"x": bytes([n % 2])})) for n in range(6)]
    assert stamps == stamps[:2] * 3
    assert stamps[0] != stamps[1]


@pytest.mark.slow
def test_a_class_and_the_solution_share_one_run_of_a_slow_cell(homework, monkeypatch):
    made = []
    real = Runner._launch
    monkeypatch.setattr(Runner, "_launch", lambda *a, **k: made.append(a[2].shared) or real(*a, **k))
    hw = homework(SHOP, "print('slow')", asked("mean", MEAN), files=SHOP_CSV)
    hw.grader.check()
    assert [hw.score(f"{MEAN}\nprint({student})", run=True) for student in range(4)] == [1] * 4
    self_test, data_sets = 1, 2
    assert (made.count(0), len(made)) == (self_test + data_sets, self_test + data_sets + 5 * data_sets)


def test_each_fork_finds_all_as_the_cells_left_it(confined):
    given = """
        import os, random, sys, tempfile, numpy as np
        random.random(), np.random.rand()
        os.makedirs('a/empty'); os.symlink('../data', 'a/link'); os.remove('gone'); os.chdir('a')
        with open(kept := os.path.join(tempfile.mkdtemp(), 'kept'), 'w') as file: file.write('kept')
        library = open(np.__file__, 'rb', buffering=0); library.read(3)
        items = [1]
        """
    own = """
        print(random.random(), np.random.rand(), sorted(os.listdir()), sorted(os.listdir('..')), items, len(In))
        print(open('link').read(), open(kept).read(), library.read(5))
        items.append(2); open('link', 'w').write('spoilt'); os.remove(kept); os.mkdir('new')
        """
    files = {"data": b"given", "gone": b""}
    alone = run(confined, [], STAMP, given, own, "print(stamp)", files=files)
    first, second = (run(confined, [STAMP, given], own, "print(stamp)", files=files) for _ in range(2))
    assert printed(first) == printed(second)
    assert (printed(first).splitlines()[:2], errors(first)) == (printed(alone).splitlines()[:2], {})


LEFT_BEHIND = {
    "a thread": "import threading, time\nthreading.Thread(target=time.sleep, args=[5], daemon=True).start()",
    "a process": "import subprocess\nchild = subprocess.Popen(['sleep', '5'])",
    "an orphan": "!sleep 5 >/dev/null 2>&1 &",
    "a file to write": "log = open('log', 'w')",
    "a file to read": "data = open('data')",
    "a pipe": "ends = os.pipe()",
    "shared memory": "import mmap\nmemory = mmap.mmap(-1, 10)",
    "a timer": "import signal\nsignal.alarm(20)",
    "a hard link": "os.link('data', 'same')",
    "a question": "name = input('Name? ')",
    "an error": "1 / 0",
}


@pytest.mark.parametrize("left", LEFT_BEHIND)
def test_it_starts_before_what_a_fork_cannot_have(runner, left):
    given = [STAMP, f"later = os.urandom(8).hex()\n{LEFT_BEHIND[left]}", "pass"]
    first, second = (printed(run(runner, given, "print(stamp, later)", files={"data": b""})).split() for _ in range(2))
    assert (first[-2] == second[-2], first[-1] == second[-1]) == (True, False)


def test_a_fork_cannot_touch_its_checkpoint_or_loosen_its_sandbox(confined):
    attempts = """
        import ctypes, signal, subprocess
        for number in (0, signal.SIGSTOP):
            try: os.kill(os.getppid(), number)
            except PermissionError: print('denied')
        leaving = [sys.executable, '-c', 'import os; os.setpgid(0, 0); print(os.getpgrp())']
        print(int(subprocess.check_output(leaving)) == os.getpid())
        print(ctypes.CDLL(None).prctl(1, ctypes.c_ulong(0)))
        print([each for each in range(3, 1024) if os.path.exists(each) and stat.S_ISSOCK(os.fstat(each).st_mode)])
        """
    result = run(confined, ["import os, stat, sys"], attempts)
    assert (printed(result), errors(result)) == ("denied\ndenied\nTrue\n-1\n[]\n", {})


def test_no_fork_holds_a_classmates_code_or_other_data(runner):
    spy = """
        import gc
        gc.unfreeze()
        held = ' '.join(repr(vars(each)) for each in gc.get_objects() if type(each).__name__ in ('Job', 'Redirect'))
        print([word in held for word in ('class' + 'mate', 'un' + 'seen', 'pub' + 'lished')])
        """
    run(runner, [STAMP], "classmate = 1", files={"data": b"published"})
    run(runner, [STAMP], "pass", files={"data": b"unseen"})
    assert printed(run(runner, [STAMP], spy, files={"data": b"published"})) == "[False, False, True]\n"


def test_a_students_own_file_keeps_them_from_the_checkpoint(homework):
    files = SHOP_CSV | {"data/tools.py": "RATE = 1"}
    hw = homework(SHOP, "from tools import RATE", asked("mean", f"{MEAN} * RATE"), files=files)
    notebook = hw.notebook(f"{MEAN} * RATE")
    assert [hw.outcome(notebook, **own).row.score for own in ({"tools.py": b"RATE = 2"}, {})] == [0, 1]


def test_cells_keep_the_students_numbers(runner):
    for first in (1, 7):
        cells = {first: "print('given')\nv = [1.5, 2.5]", first + 2: "u = [3.5, 4.5]"}
        result = runner.run(Job(cells=cells, shared=1, needs=Needs(shapes=frozenset([(2,)]))))
        assert [output.cell for output in result.outputs] == [first]
        assert {each.place.name: each.place.cell for each in result.observations} == {"v": first, "u": first + 2}


@pytest.mark.parametrize("cell", ["import time; time.sleep(3)", "sum(range(10**9))", "os._exit(0)"])
@pytest.mark.slow
def test_a_fork_has_the_limits_of_any_run(confined, cell):
    result = run(confined, [STAMP], cell, "print('after')", limits=Limits(cell_seconds=0.3))
    assert (list(errors(result)), printed(result)) == ([2], "after\n")


@pytest.mark.slow
def test_the_given_cells_time_is_charged_to_each_fork(runner):
    nap = "import time; time.sleep(1.6)"
    for _ in range(2):
        assert "ran out of time" in str(errors(run(runner, [nap], nap, limits=Limits(notebook_seconds=2))))


@pytest.mark.parametrize("is_confined", [True, False])
def test_no_process_outlives_a_fork(is_confined):
    with closing(Runner(confined=is_confined)) as runner:
        own = "import subprocess\nprint(subprocess.Popen(['sleep', '20'], start_new_session=True).pid, stamp)"
        (pid, stamp), (_, again) = (printed(run(runner, [STAMP], own)).split() for _ in range(2))
        assert (psutil.pid_exists(int(pid)), stamp) == (False, again)


def test_a_checkpoint_that_was_killed_costs_no_run(runner):
    checkpoint = psutil.Process(int(printed(run(runner, [STAMP], "print(os.getppid())"))))
    checkpoint.kill()
    assert [printed(run(runner, [STAMP], "print(1)")) for _ in range(2)] == ["1\n"] * 2


def test_checkpoints_are_bounded_in_number_and_memory(monkeypatch):
    def is_gone(pid):
        return not psutil.pid_exists(pid)

    with closing(Runner()) as runner:
        large = ["import os\nheld = b'x' * (60 << 20)"]
        limits = Limits(memory_mb=100)
        pids = [
            int(printed(run(runner, large, "print(os.getppid())", files={"x": bytes([n])}, limits=limits)))
            for n in range(2)
        ]
        assert eventually(lambda: is_gone(pids[0])) and not is_gone(pids[1])
        monkeypatch.setattr(checkpoints, "MAX_KEPT", 2)
        pids = [int(printed(run(runner, [STAMP], "print(os.getppid())", files={"x": bytes([n])}))) for n in range(3)]
        assert eventually(lambda: is_gone(pids[0])) and not is_gone(pids[1])
