"""Magics and shell commands: installers do nothing, and Colab's own magics exist."""

import functools
import io
import subprocess
import sys
from itertools import pairwise, takewhile
from tokenize import TokenInfo
from typing import Any

from IPython.core.inputtransformer2 import SystemAssign

INSTALLERS = ["pip", "conda", "mamba", "micromamba", "uv"]
IDLE = ["tensorflow_version", "tensorboard"]
IDLE_EXTENSIONS = ("google.colab", "tensorboard")


def install(shell: Any) -> None:
    for name in INSTALLERS:
        shell.register_magic_function(lambda line: print("Nothing is installed in grading."), magic_name=name)
    for name in IDLE:
        shell.register_magic_function(lambda line: None, magic_name=name)
    shell.system = functools.partial(_system, shell)
    shell.register_magic_function(lambda line, cell=None: _run(shell, cell or line), "line_cell", "shell")
    for verb in ("load_extension", "unload_extension", "reload_extension"):
        setattr(shell.extension_manager, verb, functools.partial(_unless_idle, getattr(shell.extension_manager, verb)))
    if sys.version_info >= (3, 12) and not hasattr(SystemAssign, "find_post_312"):
        SystemAssign.find = staticmethod(_find_system_assignment)


def _find_system_assignment(lines: list[list[TokenInfo]]) -> Any:
    """`names = !ls`, which IPython 7 does not know in the tokens of Python 3.12 and later."""
    for tokens in lines:
        for first, second in pairwise(takewhile(_is_before_quotes, tokens)):
            if (first.string, second.string) == ("=", "!"):
                return SystemAssign(second.start)
    return None


def _is_before_quotes(token: TokenInfo) -> bool:
    return not token.string.endswith(("'", '"'))  # or `f"{x=!r}"` would be taken for one


def _unless_idle(real: Any, extension: str) -> Any:
    return None if extension.startswith(IDLE_EXTENSIONS) else real(extension)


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
