"""A token or password: from the environment, from the system's keyring, or asked for once."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field

import click
import keyring
from keyring.errors import KeyringError

from grader.distribution import DISTRIBUTION
from grader.errors import GradeError


@dataclass
class Secret:
    account: str
    variable: str
    value: str = field(default="", repr=False)
    is_new: bool = False

    def obtain(self, question: str) -> str:
        self.value = os.environ.get(self.variable, "")
        with suppress(KeyringError):
            self.value = self.value or keyring.get_password(DISTRIBUTION, self.account) or ""
        if not self.value and not sys.stdin.isatty():
            raise GradeError(f"{question} Run this in a terminal to be asked for it, or set {self.variable}.")
        if not self.value:
            self.value, self.is_new = click.prompt(question + "\nPaste it here", hide_input=True, err=True), True
        return self.value

    def keep(self) -> None:
        """Once it has worked."""
        if not self.is_new:
            return
        self.is_new = False
        try:
            keyring.set_password(DISTRIBUTION, self.account, self.value)
        except KeyringError:
            print(f"This machine has no keyring to keep it in. Set {self.variable} not to be asked.", file=sys.stderr)

    def forget(self) -> str:
        """Once it has been refused. Returns what to do."""
        if os.environ.get(self.variable):
            return f"Check {self.variable}."
        with suppress(KeyringError):
            keyring.delete_password(DISTRIBUTION, self.account)
        return "Run the command again to give another."
