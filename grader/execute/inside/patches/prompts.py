"""Replies to `input()` and `getpass()`."""

import builtins
import getpass
import io
import sys
from typing import Any

MAX_PROMPTS = 1000


def install(shell: Any) -> None:
    builtins.input = getpass.getpass = Replies(shell)  # type: ignore[assignment]
    sys.stdin = io.StringIO()


class Blank(str):
    """An unknown reply: empty, yet `int(input())` goes on."""

    def __int__(self) -> int:
        return 1

    def __float__(self) -> float:
        return 1.0


class Replies:
    """`input()` gives what the student typed, which Jupyter saved after the prompt."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.channel, self.prompts = shell, shell.channel, 0
        self.unread: dict[int, str] = {}

    def __call__(self, prompt: object = "") -> str:
        self.prompts += 1
        if self.prompts > MAX_PROMPTS:
            raise EOFError("nobody is there to reply")
        cell, asked = self.channel.cell, str(prompt) or "".join(self.channel.recent[-2:])
        reply: str = Blank()
        if (text := self.unread.get(cell, self.shell.transcript())) and asked in text:
            reply, _, self.unread[cell] = text[text.index(asked) + len(asked) :].partition("\n")
            reply = reply.removeprefix(" ")
        print(f"{prompt}{reply}")
        return reply
