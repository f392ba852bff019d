"""Stands in for nose, which older nbgrader tests import and which Python 3.12 cannot run."""

from unittest import SkipTest

from . import tools

__all__ = ["SkipTest", "tools"]
