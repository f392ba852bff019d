"""Canvas."""

from grader.lms.canvas.api import Canvas
from grader.lms.canvas.gradebook import Gradebook
from grader.lms.canvas.names import CanvasNaming
from grader.lms.system import System

SYSTEM = System(CanvasNaming, Gradebook, Canvas)
