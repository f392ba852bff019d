"""Each learning management system (LMS): how it names files, its gradebook, and its API.

To add one, write its module and list it in `SYSTEMS`.
"""

from grader.lms import blackboard, canvas, manaba, moodle
from grader.sheets.sheet import Sheet
from grader.sheets.table import Table

# Those whose names are least likely to fit by chance come first.
SYSTEMS = (moodle.SYSTEM, blackboard.SYSTEM, manaba.SYSTEM, canvas.SYSTEM)


def open_sheet(table: Table, id_column: str | None = None) -> Sheet:
    """As the gradebook of the LMS that it came from, or else as a plain roster."""
    for kind in (system.sheet for system in SYSTEMS if system.sheet):
        if header := kind.header_in(table, id_column):
            return kind(table, header, id_column)
    return Sheet.plain(table, id_column)
