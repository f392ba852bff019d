"""Seatbelt. Any system can test the rules that are built, and what we do with a kernel's answers.

Only the last tests, which need a Mac, show that the rules confine anything.
"""

import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from grader.execute import selftest
from grader.execute.runner import Runner
from grader.execute.sandbox import macos
from support import errors, printed, run

WATCHER = os.getppid()
MARK = f"grade.run.{WATCHER}"
on_a_mac = pytest.mark.skipif(sys.platform != "darwin", reason="needs a Mac")


def parsed(profile):
    """The rules as nested lists, with strings unquoted."""
    stack = [[]]
    for token in re.findall(r'"(?:\\.|[^"\\])*"|;.*|[()]|[^\s()]+', profile):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        elif token.startswith('"'):
            stack[-1].append(re.sub(r"\\(.)", r"\1", token[1:-1]))
        elif not token.startswith(";"):
            stack[-1].append(token)
    (rules,) = stack
    return rules


def grants(rules, operation):
    """The filters of each rule that allows something whose name starts so."""
    allowing = [rule for rule in rules if rule[0] == "allow"]
    named = [rule for rule in allowing if any(isinstance(part, str) and part.startswith(operation) for part in rule)]
    return [[part for part in rule if isinstance(part, list)] for rule in named]


def test_the_profile_opens_semaphores_and_no_network_or_service(tmp_path):
    rules = parsed(macos.profile(tmp_path, [], WATCHER))
    assert rules[:2] == [["version", "1"], ["deny", "default"]]
    assert grants(rules, "ipc-posix-sem") == [[]]
    assert grants(rules, "network") == []
    assert grants(rules, "mach") == [[["global-name", MARK]]]
    assert grants(rules, "file-write") == [[["literal", "/dev/null"]], [["subpath", str(tmp_path)]]]
    (sysctls,) = grants(rules, "sysctl")
    assert sysctls
    assert [name for _, name in sysctls if "kern.procargs2".startswith(name)] == []


def test_a_link_can_be_followed_and_its_target_is_what_is_granted(tmp_path):
    (cellar := tmp_path / "Cellar/python").mkdir(parents=True)
    (opt := tmp_path / "opt").symlink_to(cellar)
    rules = parsed(macos.profile(tmp_path / "home", [opt], WATCHER))
    assert grants(rules, "file-read-metadata") == [[]]
    (readable,) = grants(rules, "file-map-executable")
    assert [path for _, path in readable if Path(path).is_relative_to(tmp_path)] == [str(cellar), f"{tmp_path}/home"]


@pytest.mark.parametrize("name", ['a")) (allow default) (("', "back\\", "講義 ; (1)"])
def test_no_name_of_a_folder_becomes_a_rule(tmp_path, name):
    rules = parsed(macos.profile(tmp_path / name, [], WATCHER))
    assert len(rules) == len(parsed(macos.profile(tmp_path, [], WATCHER)))
    assert grants(rules, "file-write*") == [[["subpath", str(tmp_path / name)]]]


def test_a_path_with_a_control_character_is_refused(tmp_path):
    with pytest.raises(OSError, match="cannot name"):
        macos.profile(tmp_path / "two\nlines", [], WATCHER)


class Kernel:
    """Stands in for libSystem. It confines nothing, and answers from a table of what each process may reach."""

    def __init__(self, allowed, *, refuses=False, shows_environment=False, other_answer=macos.DENIED):
        self.allowed, self.refuses = allowed, refuses
        self.shows_environment, self.other_answer = shows_environment, other_answer

    def sandbox_init(self, rules, flags, error):
        return -1 if self.refuses else 0

    def sandbox_check(self, pid, operation, kind, name):
        is_allowed = pid not in self.allowed or name.decode() in self.allowed[pid]
        return macos.ALLOWED if is_allowed else self.other_answer

    def sysctl(self, *_):
        return 0 if self.shows_environment else -1


def enter_under(kernel, monkeypatch, home):
    monkeypatch.setattr(macos, "_system", lambda: kernel)
    name, enter = macos.build(home, [])
    enter()
    return name


def test_a_closed_sandbox_is_entered(monkeypatch, tmp_path):
    assert enter_under(Kernel({os.getpid(): {MARK}}), monkeypatch, tmp_path) == "Seatbelt"


@pytest.mark.parametrize(
    ("allowed", "options", "message"),
    [
        ({MARK, macos.DNS_SOCKET}, {}, "could look up a host's name$"),
        ({MARK, "com.apple.dnssd.service"}, {}, "could use the DNS service$"),
        ({MARK, "com.apple.coreservices.launchservicesd"}, {}, "could start an application$"),
        (set(), {}, "could leave a process behind$"),
        ({MARK}, {"shows_environment": True}, "environment variables$"),
        ({MARK}, {"other_answer": -1}, "read the keychain"),
        ({MARK}, {"refuses": True}, "refused its rules"),
    ],
)
def test_no_notebook_starts_while_a_way_is_open_or_unknown(monkeypatch, tmp_path, allowed, options, message):
    with pytest.raises(OSError, match=message):
        enter_under(Kernel({os.getpid(): allowed}, **options), monkeypatch, tmp_path)


def test_only_a_process_with_our_mark_is_taken_for_a_runs(monkeypatch):
    command = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as stray:
        # Every process that is not in the table has no sandbox, and so may look up the mark too.
        kernel = Kernel({stray.pid: {MARK}, os.getpid(): {"grade.run.1"}, os.getppid(): set()})
        monkeypatch.setattr(macos, "_system", lambda: kernel)
        assert [process.pid for process in macos.runs_of(WATCHER)] == [stray.pid]


@on_a_mac
def test_the_self_test_finds_no_way_out_and_a_pool_works():
    with closing(Runner()) as runner:
        assert selftest.prove(runner) == "Seatbelt, self-test passed"
        result = run(runner, "import multiprocessing\nwith multiprocessing.Pool(2) as p: print(p.map(abs, [-1]))")
    assert (errors(result), printed(result)) == ({}, "[1]\n")


@on_a_mac
def test_every_way_is_found_open_without_the_sandbox():
    assert len(macos._open_ways(os.getpid())) == len(macos.SERVICES) + 3
