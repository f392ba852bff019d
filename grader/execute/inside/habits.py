"""What notebooks expect of Colab or a laptop, and what makes a run repeat exactly."""

import builtins
import functools
import getpass
import io
import multiprocessing
import os
import random
import subprocess
import sys
import types
from typing import Any

import numpy as np
import numpy.random.bit_generator

from grader.execute.inside.channel import Channel
from grader.execute.job import SELF_CHECK, Job

MAX_PROMPTS = 1000


def prepare(shell: Any) -> None:
    for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
        shell.register_magic_function(lambda line: print("Nothing is installed in grading."), magic_name=installer)
    shell.system = functools.partial(_system, shell)
    sys.modules[SELF_CHECK] = idle = types.ModuleType(SELF_CHECK)
    vars(idle).update(check=lambda *_: None, require_data=lambda: None)
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("fork")  # as on Colab; the others cannot see a notebook's functions


def _system(shell: Any, command: str) -> None:
    """`!command` through a pipe, since IPython's own way needs a terminal."""
    line = shell.var_expand(command, depth=1)
    with subprocess.Popen(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        text = io.TextIOWrapper(process.stdout, encoding="utf-8", errors="replace")
        try:
            while chunk := text.readline(65536):
                sys.stdout.write(chunk)
        except BaseException:
            process.kill()
            raise
    shell.user_ns["_exit_code"] = process.returncode


def begin(job: Job, channel: Channel) -> None:
    random.seed(0)
    np.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits  # for an unseeded default_rng()
    builtins.input = getpass.getpass = Replies(job.transcripts, channel)  # type: ignore[assignment]
    sys.stdin = io.StringIO()
    sys.argv = ["ipykernel_launcher.py"]
    sys.path.insert(0, "")
    if sys.platform == "linux":
        os.kill = functools.partial(_kill, os.kill, channel)


def _kill(real: Any, channel: Channel, pid: int, signal: int) -> None:
    """Old kernels let a run signal only its first process, so the watch signals its others for it."""
    try:
        real(pid, signal)
    except PermissionError:
        if pid <= 0 or os.getpgid(pid) != os.getpgrp():
            raise
        channel.ask_to_signal(pid, signal)


class Blank(str):
    """An unknown reply: empty, yet `int(input())` goes on."""

    def __int__(self) -> int:
        return 1

    def __float__(self) -> float:
        return 1.0


class Replies:
    """`input()` gives what the student typed, which Jupyter saved after the prompt."""

    def __init__(self, transcripts: dict[int, str], channel: Channel) -> None:
        self.unread, self.channel, self.prompts = dict(transcripts), channel, 0

    def __call__(self, prompt: object = "") -> str:
        self.prompts += 1
        if self.prompts > MAX_PROMPTS:
            raise EOFError("nobody is there to reply")
        cell, asked = self.channel.cell, str(prompt) or "".join(self.channel.recent[-2:])
        reply: str = Blank()
        if (text := self.unread.get(cell, "")) and asked in text:
            reply, _, self.unread[cell] = text[text.index(asked) + len(asked) :].partition("\n")
            reply = reply.removeprefix(" ")
        print(f"{prompt}{reply}")
        return reply
