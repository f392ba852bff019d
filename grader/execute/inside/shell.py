"""An IPython shell that behaves as a kernel's does, and sends its outputs to the channel."""

import ast
import base64
import warnings
from contextlib import suppress
from typing import Any, TypeVar

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from grader.execute.inside.channel import Channel
from grader.execute.job import Job
from grader.limits import MB

IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/svg+xml"]
SHOWN_TYPES = [*IMAGE_TYPES, "text/html", "text/latex", "text/markdown", "text/plain"]
S = TypeVar("S", bound="Shell")


def publish(shell: Any, data: dict[str, Any]) -> None:
    """Sends the richest form that a page can show, or else the kind `interactive` or `large`, for a placeholder."""
    if shell.tester or not data:
        return
    kind = next((kind for kind in SHOWN_TYPES if kind in data), None)
    needs_script = any(str(other).startswith("application/vnd.") for other in data)  # a widget, or a plotly figure
    if kind is None or (kind == "text/plain" and needs_script):
        shell.channel.output("interactive", "")
        return
    content = data[kind]
    text = base64.b64encode(content).decode() if isinstance(content, bytes) else str(content)
    if len(text) > shell.channel.limits.output_mb * MB - shell.channel.output_bytes:
        kind, text = "large", ""
    shell.channel.output(kind, text)


def _is_plain_python(cell: str) -> bool:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        statements = ast.parse(cell).body
        return "\n" in cell.strip() or bool(statements and not isinstance(statements[0], ast.Expr))  # not `ls -l`
    return False


class Formatter(DisplayFormatter):
    def format(self, obj: Any, include: Any = None, exclude: Any = None) -> Any:
        shell: Any = self.parent
        if not shell.tester:
            shell.channel.note_if_withheld()
        return super().format(obj, include, exclude) if shell.channel.has_room else ({}, {})  # type: ignore[no-untyped-call]


class Hook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        publish(self.shell, format_dict)


class Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **options: Any) -> None:
        shell: Any = self.shell
        if (display := (options.get("transient") or {}).get("display_id")) and data and not shell.tester:
            shell.channel.output("update" if options.get("update") else "display", str(display))
        publish(shell, data)

    def clear_output(self, wait: bool = False) -> None:
        shell: Any = self.shell
        shell.channel.output("clear", "wait" if wait else "")


class Shell(InteractiveShell):
    job: Job
    channel: Channel
    has_asked = False  # for something that only the student's saved run can tell

    def transcript(self) -> str:
        """What the running cell printed for the student."""
        self.has_asked = True
        return self.job.transcripts.get(self.channel.cell, "")

    def init_display_formatter(self) -> None:
        self.display_formatter = Formatter(parent=self)
        self.display_formatter.active_types = SHOWN_TYPES
        self.configurables.append(self.display_formatter)  # type: ignore[arg-type]

    def init_virtualenv(self) -> None:
        pass

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> Any:
        return super().enable_matplotlib("inline")  # type: ignore[no-untyped-call]

    def transform_cell(self, raw_cell: str) -> str:
        """IPython's own syntax is never valid Python, and its tokenizer is slower than most cells."""
        if _is_plain_python(raw_cell):
            return raw_cell + "\n"
        return str(super().transform_cell(raw_cell))  # type: ignore[no-untyped-call]

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        return ("await" in raw_cell or "async" in raw_cell) and super().should_run_async(raw_cell, **options)

    def ask_exit(self) -> None:
        pass

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {}  # IPython's history would spend longer on the traceback than the cell took


def new_shell(kind: type[S]) -> S:
    config = Config({"HistoryManager": {"enabled": False}})  # its thread would start outside the sandbox
    shell = kind.instance(config=config, displayhook_class=Hook, display_pub_class=Publisher)
    shell.db = {}  # %cd keeps its history here
    return shell
