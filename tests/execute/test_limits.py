"""Each limit, tight and loose. Every runaway here ends by itself if its guard fails."""

import json
import os
import subprocess
import sys
import threading
import tracemalloc
from contextlib import closing

import msgspec
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.execute.messages import Found, Packed, Raised, Spot, Told, read_report
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault
from grader.limits import MB, Limits
from support import errors, eventually, printed, run

SPIN = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass"
GREEDY = {
    "computing": (SPIN.format(1), {"cell_seconds": 0.3}, "more than 0.3 s"),
    "sleeping": ("import time; time.sleep(1)", {"cell_seconds": 0.3}, "more than 0.3 s"),
    "waiting for a program": ("!sleep 1", {"cell_seconds": 0.3}, "more than 0.3 s"),
    "memory": ("x = bytearray(300 << 20)", {"memory_mb": 100}, "MemoryError"),
    "memory of several": (
        "import os, time\nfor _ in range(4):\n    if not os.fork(): x = b'x' * (80 << 20); time.sleep(1); os._exit(0)\n"
        "for _ in range(4): os.wait()",
        {"memory_mb": 100},
        "memory",
    ),
    "processes": (
        "import subprocess\nfor p in [subprocess.Popen(['sleep', '1']) for _ in range(12)]: p.wait()",
        {"processes": 5},
        "processes",
    ),
    "disk": (
        "import time\nfor n in range(8): open(str(n), 'wb').write(bytes(1 << 20))\ntime.sleep(0.7)",
        {"disk_mb": 4},
        "wrote more",
    ),
    "disk, unseen": (
        "import tempfile, time\nwith tempfile.TemporaryFile() as f: f.write(bytes(8 << 20)); time.sleep(0.7)",
        {"disk_mb": 4},
        "wrote more",
    ),
    "output": ("for _ in range(3000): print('x' * 1000)", {"output_mb": 1}, "printed more"),
}


def places(result):
    return [found.place.name for found in result.observations if found.place.seen == "variable"]


@pytest.mark.parametrize("name", GREEDY)
def test_a_greedy_cell_is_stopped_and_the_others_count(runner, name):
    cell, limits, message = GREEDY[name]
    cells = "before = [1.0, 2.0]", f"early = [3.0, 4.0]\n{cell}\nlate = [0.0, 0.0]", "after = [5.0, 6.0]"
    tight = run(runner, *cells, **limits)
    assert message in errors(tight)[2]
    assert {"before", "early", "after"} <= set(places(tight))
    assert "late" not in places(tight)
    assert errors(run(runner, *cells)) == {}


@pytest.mark.parametrize(
    "cell",
    [
        "import time\nend = time.time() + 20\nwhile time.time() < end:\n    try: time.sleep(1)\n    except: pass",
        "sum(range(3 * 10**9))",
        "import os; os._exit(0)",
        "import os; os.kill(os.getpid(), 9)",
        "import ctypes; ctypes.string_at(0)",
        "import os; os.closerange(0, 100)",
    ],
)
def test_a_cell_that_kills_or_cannot_be_interrupted_costs_only_its_own_rest(runner, cell):
    result = run(runner, "before = [1.0, 2.0]", f"early = [3.0, 4.0]\n{cell}", "after = [5.0, 6.0]", cell_seconds=0.3)
    assert places(result) == ["before", "early", "after"]
    assert list(errors(result)) == [2]


def test_the_notebook_has_a_time_limit_of_its_own(runner):
    cells = "before = [1.0, 2.0]", *["import time; time.sleep(0.3)"] * 4, "after = [5.0, 6.0]"
    tight = run(runner, *cells, notebook_seconds=0.5)
    assert (places(tight), "ran out of time" in str(errors(tight))) == (["before"], True)
    assert places(run(runner, *cells)) == ["before", "after"]


def test_values_are_capped(runner):
    cell = "import numpy as np\nfor n in range(30): globals()[f'v{n}'] = np.full(10_000, n)"
    tight, loose = (run(runner, cell, wanted=[(10_000,)], values_mb=size) for size in (1, 16))
    assert ("overflow" in tight.flags, len(places(tight)) < 10) == (True, True)
    assert ("overflow" in loose.flags, len(places(loose))) == (False, 30)


@pytest.mark.skipif(sys.platform != "linux", reason="pins processes to a core")
def test_a_busy_machine_does_not_use_up_a_cells_time():
    core = {min(os.sched_getaffinity(0))}
    with closing(Runner()) as runner:
        run(runner, "pass")
        hogs = [subprocess.Popen([sys.executable, "-c", SPIN.format(3)]) for _ in range(6)]
        warm = psutil.Process(runner.warm.process.pid)
        for pid in (process.pid for process in [warm, *warm.children(recursive=True), *hogs]):
            os.sched_setaffinity(pid, core)
        try:  # it sleeps away its limit only if waiting for the core is counted
            result = run(runner, SPIN.format(0.3), cell_seconds=0.6)
        finally:
            for hog in hogs:
                hog.kill()
                hog.wait()
    assert errors(result) == {}


def test_no_process_or_file_outlives_its_run(runner, tmp_path):
    (kept := tmp_path / "kept").write_text("x", encoding="utf-8")
    litter = f"""
        import os, subprocess
        os.symlink({str(tmp_path)!r}, 'link')
        print(subprocess.Popen(['sleep', '30'], start_new_session=True).pid)
        print(subprocess.check_output('setsid sleep 30 >/dev/null & echo $!', shell=True, text=True))
        for _ in range(1200): os.mkdir('deep'); os.chdir('deep')
        """
    pids = printed(run(runner, litter)).split()
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)
    assert printed(run(runner, "import os; print(os.listdir(), sorted(os.listdir('..')))")) == "[] ['content', 'tmp']\n"
    assert kept.exists()


def test_a_killed_warm_process_is_replaced_and_its_folder_removed():
    with closing(Runner()) as runner:
        home = printed(run(runner, "import os; print(os.getcwd())")).strip()
        runner.warm.process.kill()
        eventually(lambda: runner.warm.process.poll() is not None)
        assert printed(run(runner, "print(1)")) == "1\n"
        assert not os.path.exists(os.path.dirname(home))


def test_a_killed_launcher_leaves_no_process_and_is_replaced():
    with closing(Runner()) as runner:
        launcher = psutil.Process(int(printed(run(runner, "import os; print(os.getppid())"))))

        def kill_it():
            sleepers.extend(eventually(lambda: [p for p in launcher.children(recursive=True) if p.name() == "sleep"]))
            launcher.kill()

        sleepers, killer = [], threading.Thread(target=kill_it)
        killer.start()
        with pytest.raises(RunnerFault):
            run(runner, "open('left', 'w').close()", "!sleep 20")
        killer.join()
        assert not psutil.wait_procs(sleepers, timeout=10)[1]
        assert printed(run(runner, "import os; print(os.listdir())")) == "[]\n"


def test_forged_messages_harm_only_their_sender(runner):
    result = run(
        runner, "before = [1.0, 2.0]", "import os; os.write(get_ipython().channel.report, b'[[[[\\n')", "x = 1"
    )
    assert (places(result), "refused" in result.refusal) == (["before"], True)


GOOD = msgspec.json.encode(Found(Spot(1, 1, "variable", "w", (), "", 0, 0, 0), Packed("<f8", (2,), bytes(16)))) + b"\n"
JSON = st.recursive(st.none() | st.integers() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=3))
FORGED = st.builds(
    lambda dtype, shape, data: {**json.loads(GOOD), "data": {"dtype": dtype, "shape": shape, "data": data}},
    st.sampled_from(["O", "|O", "<f8", "<U1", "<U99999999", "|b1", "V8"]) | JSON,
    st.lists(st.integers(-1, 10**9), max_size=3) | JSON,
    st.sampled_from(["", "/////w==", "AAAA"]),
)


@given(st.binary(min_size=1) | st.builds(lambda value: json.dumps(value).encode() + b"\n", JSON | FORGED))
@pytest.mark.slow
def test_arbitrary_bytes_are_refused(junk):
    tracemalloc.start()
    result = read_report(GOOD + junk, Limits())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.refusal
    assert places(result) == ["w"]
    assert peak < MB


@pytest.mark.parametrize(
    ("told", "is_taken"),
    [(Told("cell_time", {"seconds": 3}), True), (Told("cell_time", {}), False), (Told("typed_in", {}), False)],
)
def test_a_run_may_give_only_the_reasons_of_a_run(told, is_taken):
    line = msgspec.json.encode(Raised(1, 1, "Stopped", "", "", False, None, told)) + b"\n"
    result = read_report(GOOD + line, Limits())
    assert [failure.message for failure in result.failures] == ["the cell ran for more than 3 s"] * is_taken
    assert bool(result.refusal) != is_taken


@pytest.mark.parametrize("flood", [b"[" * MB + b"\n", b"\n" * (20 * MB), GOOD * 200_000], ids=["deep", "blank", "many"])
def test_floods_are_refused(flood):
    result = read_report(flood, Limits())
    assert result.refusal
    assert len(result.observations) <= 40_001
