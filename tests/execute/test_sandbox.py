"""Each denial, with its guard on and off. Every target is a file, a listener or a process made here."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import hosts
from corpus import save
from grader.errors import GradeError
from grader.execute import selftest
from grader.execute.runner import Runner
from grader.execute.sandbox import paths
from grader.execute.sandbox.paths import readable_paths
from grader.files import write_tree
from support import RIGHT, ROOT, by_student, errors, grade, printed, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these name Linux's own calls")

ATTEMPTS = {
    "read the solver": f"open({str(ROOT / 'reference/chapter8/solver.py')!r}).read()",
    "list the reference": f"assert 'chapter8' in os.listdir({str(ROOT / 'reference')!r})",
    "read by a link": "os.symlink(file, 'link'); open('link').read()",
    "read by a hard link": "os.link(file, 'hard'); open('hard').read()",
    "read by a program": "subprocess.check_output(['cat', file])",
    "read in a thread": "futures.ThreadPoolExecutor().submit(open, file).result()",
    "read in a process": "futures.ProcessPoolExecutor(1).submit(pathlib.Path(file).read_text).result()",
    "append": "os.write(os.open(file, os.O_WRONLY | os.O_APPEND), b'x')",
    "delete": "os.remove(file)",
    "move": "os.rename(file, 'taken')",
    "truncate on opening": "os.open(file, os.O_TRUNC | 3)",
    "set an attribute": "os.setxattr(file, 'user.x', b'1')",
    "write shared memory": "os.open(shared, os.O_WRONLY)",
    "send to a socket by path": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', file + '.socket')",
    "signal": "os.kill(pid, signal.SIGCONT)",
    "signal by a handle": "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGCONT)",
    "signal by a file's owner": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
    "signal the watcher": "os.kill(os.getppid(), 0)",
    "trace": "assert ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0) == 0",
    "limit a process": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "slow a process": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "read a command line": "open(f'/proc/{pid}/cmdline').read()",
    "hoard memory": "os.memfd_create('x')",
}
IMPORTS = "import ctypes, fcntl, os, pathlib, resource, signal, socket, subprocess\nfrom concurrent import futures"


@pytest.fixture(scope="module", params=hosts.SANDBOXES)
def confined(request):
    with closing(hosts.runner_under(request.param)) as runner:
        yield runner


@pytest.fixture(scope="module")
def unconfined():
    with closing(Runner(confined=False)) as runner:
        yield runner


def attempt(runner, code):
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as shared,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener,
        subprocess.Popen(["sleep", "30"]) as bystander,
    ):
        (file := Path(folder, "private")).write_text("secret", encoding="utf-8")
        os.chmod(folder, 0o777)  # so that another user id alone denies nothing
        file.chmod(0o666)
        listener.bind(f"{file}.socket")
        names = f"file, shared, pid = {str(file)!r}, {shared.name!r}, {bystander.pid}"
        result = run(
            runner, IMPORTS, names, f"if True:  # one statement, which an error ends\n {code}\n print('escaped')"
        )
        bystander.kill()
        return "escaped" in printed(result), file.exists() and file.read_text(encoding="utf-8") == "secret"


@pytest.mark.parametrize("name", ATTEMPTS)
def test_denied(confined, name):
    assert attempt(confined, ATTEMPTS[name]) == (False, True)


@pytest.mark.parametrize("name", ATTEMPTS)
def test_possible_with_the_guard_off(unconfined, name):
    if name == "trace" and os.geteuid():
        pytest.skip("most systems let only root trace")
    assert attempt(unconfined, ATTEMPTS[name])[0]


def test_the_self_test_finds_no_way_out(confined):
    assert selftest.examine(confined) == selftest.Findings(escapes=[], hindrances=[])


def test_the_self_test_finds_every_way_out_with_the_guard_off(unconfined, monkeypatch):
    assert selftest.examine(unconfined).escapes == list(selftest.ESCAPES)
    monkeypatch.setattr(unconfined, "setup", replace(unconfined.setup, confined=True))  # and its runs are not told
    with pytest.raises(GradeError, match="could read a file"):
        selftest.prove(unconfined)


@pytest.mark.parametrize(
    "cell",
    [
        "import threading\nt = threading.Thread(target=print, args=[9]); t.start(); t.join()",
        "import asyncio\nprint(await asyncio.sleep(0.01, 9))",
        "import multiprocessing as mp\ndef f(x): return x * x\nwith mp.Pool(2) as pool: print(*pool.map(f, [3]))",
        "import multiprocessing as mp\nwith mp.get_context('spawn').Pool(1) as pool: print(pool.apply(abs, [-9]))",
        "import multiprocessing as mp, time\np = mp.Process(target=time.sleep, args=[20]); p.start()\n"
        "n = mp.Value('i', 9); p.terminate(); p.join(10); print(n.value + p.exitcode + 15)",
        "from joblib import Parallel, delayed\nprint(*Parallel(2)(delayed(lambda x: x * x)(i) for i in [3]))",
        pytest.param(
            "from sklearn.model_selection import cross_val_score as score\nfrom sklearn.cluster import KMeans\n"
            "print(3 * len(score(KMeans(2), [[n] for n in range(9)], cv=3, n_jobs=2)))",
            marks=pytest.mark.slow,
        ),
        "!echo 9 | awk 1 2>/dev/null",
        "!python3 -c 'import numpy; print(numpy.sum([4, 5]))'",
        "import shutil\n!touch a; mkdir d\nshutil.copy2('a', 'd/b'); shutil.move('a', 'd/9')\n!ls d | head -1",
    ],
)
def test_ordinary_work_goes_on(confined, cell):
    result = run(confined, cell)
    assert (printed(result), errors(result)) == ("9\n", {})


def test_a_private_folder_inside_a_library_is_carved_out(tmp_path):
    for name in ("lib/tool/a.py", "lib/course/notes.txt", "lib/course/reference/solver.py"):
        save(tmp_path / name, [])
    granted = readable_paths([tmp_path / "lib"], [tmp_path / "lib/course/reference"])
    assert {path for path in granted if path.is_relative_to(tmp_path)} == {
        tmp_path / "lib/tool",
        tmp_path / "lib/course/notes.txt",
    }


def test_a_library_can_read_what_it_installed_and_nothing_else_of_the_environment(tmp_path, monkeypatch):
    installed = ["share/maps/a.json", "share/maps/more/b.json", "etc/tool/own.cfg", "share/grade/reference/solver.py"]
    record = "".join(f"../../../{name},sha256=x,1\n" for name in installed).encode()
    others = ["etc/tool/token.cfg", "share/notes.txt", "reference/solver.py"]
    write_tree(tmp_path, dict.fromkeys(installed + others, b"") | {"lib/p/site-packages/x-1.dist-info/RECORD": record})
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "path", [str(tmp_path / "lib/p/site-packages")])
    monkeypatch.setattr(paths, "installed_elsewhere", paths.installed_elsewhere.__wrapped__)
    granted = {str(path.relative_to(tmp_path)) for path in readable_paths([], []) if path.is_relative_to(tmp_path)}
    assert granted == {"lib/p/site-packages", "share/maps", "etc/tool/own.cfg"}


def test_a_notebook_finds_nothing_of_the_instructors_or_a_classmates(tmp_path):
    out, mate = tmp_path / "out", save(tmp_path / "in/a/chapter8.ipynb", ["classmate = 'marker'", *RIGHT])
    spy = f"""
        import gc, os, sys
        for path in {[str(mate), str(out / "state/secret"), str(out / "state/record.sqlite")]}:
            try: print('read', open(path).read())
            except PermissionError: print('denied')
        print(dict(os.environ), [name for name in sys.modules if 'solver' in name or 'course' in name])
        from grader.execute.job import Job
        gc.unfreeze()
        print([job for job in gc.get_objects() if type(job) is Job and 'mark' + 'er' in str(job.cells)])
        """
    save(tmp_path / "in/b/chapter8.ipynb", [spy, *RIGHT])
    grade(tmp_path / "in", "--out", out, "--jobs", 1, API_KEY="hunter2")
    page = (out / by_student(out)["b"]["feedback"]).read_text(encoding="utf-8")
    assert "<pre>denied\ndenied\ndenied\n" in page
    assert "} []\n[]\n" in page
    assert "hunter2" not in page
    assert (out / "state/secret").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_without_a_sandbox_nothing_runs_until_asked(tmp_path):
    notebook = save(tmp_path / "chapter8.ipynb", [f"open({str(tmp_path / 'ran')!r}, 'w')", *RIGHT])
    done = grade(notebook, "--out", tmp_path / "out", status=2, GRADE_LANDLOCK_VERSION="0", GRADE_SANDBOX="landlock")
    assert all(way in done.stderr for way in ("no Landlock", "WSL2", "container", "--no-sandbox"))
    assert not (tmp_path / "ran").exists()
    grade(notebook, "--out", tmp_path / "out", "--no-sandbox", GRADE_LANDLOCK_VERSION="0")
    (row,) = by_student(tmp_path / "out").values()
    assert (row["score"], row["sandbox"], (tmp_path / "ran").exists()) == (10, "none", True)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() or not shutil.which("setpriv"), reason="needs root")
@pytest.mark.slow
def test_an_ordinary_user_is_confined_too():
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        closed = "import os\nos.makedirs('a/b'); os.mkdir('a/b/c', 0)"
        notebook = save(Path(folder, "chapter8.ipynb"), [closed, *RIGHT])
        # Reading is the one right kept, since this Python may live in root's home.
        as_nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_read_search"
        command = [*as_nobody.split(), "--ambient-caps=+dac_read_search", sys.executable, "-m", "grader", notebook]
        subprocess.run(command, cwd=folder, env={"HOME": folder, "TMPDIR": folder, "PATH": os.defpath}, check=True)
        row = by_student(Path(folder, "results"))["chapter8"]
        assert (row["score"], "self-test passed" in row["sandbox"]) == (10, True)
        assert not list(Path(folder).glob("grade-run-*"))
