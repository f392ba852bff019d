"""Magics and shell commands: installers do nothing, and Colab's own magics exist."""

import functools
import io
import subprocess
import sys
from typing import Any

INSTALLERS = ["pip", "conda", "mamba", "micromamba", "uv"]
IDLE = ["tensorflow_version", "tensorboard"]


def install(shell: Any) -> None:
    for name in INSTALLERS:
        shell.register_magic_function(lambda line: print("Nothing is installed in grading."), magic_name=name)
    for name in IDLE:
        shell.register_magic_function(lambda line: None, magic_name=name)
    shell.system = functools.partial(_system, shell)
    shell.register_magic_function(lambda line, cell=None: _run(shell, cell or line), "line_cell", "shell")
    shell.extension_manager.loaded.add("tensorboard")  # so that `%load_ext` does not look for it


def _system(shell: Any, command: str) -> None:
    """`!command` through a pipe, since IPython's own way needs a terminal."""
    _run(shell, shell.var_expand(command, depth=1))


def _run(shell: Any, line: str) -> None:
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
