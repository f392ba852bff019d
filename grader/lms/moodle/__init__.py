"""Moodle."""

from grader.lms.moodle.api import Moodle
from grader.lms.moodle.names import MoodleNaming
from grader.lms.moodle.worksheet import Worksheet
from grader.lms.system import System

SYSTEM = System(MoodleNaming, Worksheet, Moodle)
