"""Replies to `input()` and `getpass()`."""

import builtins
import getpass
import io
import sys

from grader.execute.inside.channel import Channel

MAX_PROMPTS = 1000


def install(transcripts: dict[int, str], channel: Channel) -> None:
    builtins.input = getpass.getpass = Replies(transcripts, channel)  # type: ignore[assignment]
    sys.stdin = io.StringIO()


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
