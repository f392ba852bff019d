"""Writing the views shortly after a save, in another process, so that no save waits for them."""

import subprocess
import sys
import threading
from pathlib import Path

from grader.errors import GradeError
from grader.pages.publish import publish
from grader.record import opening
from grader.record.database import Record, RecordBeingMarked

PAUSE = 1  # seconds between writings, in which saves gather


class Publisher:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_behind = False
        self.fault = ""  # why the last writing failed
        self._writing, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep_up, daemon=True).start()

    def _keep_up(self) -> None:
        while not self._closed.wait(PAUSE):
            self.catch_up()

    def catch_up(self) -> None:
        with self._writing:
            if not self.is_behind:
                return
            self.is_behind = False
            command = [sys.executable, "-P", "-m", __name__, str(self.folder)]
            try:
                done = subprocess.run(command, capture_output=True, text=True, errors="replace")
                last_words = done.stderr.strip().rpartition("\n")[2] or "The writing was stopped."
                self.fault = last_words if done.returncode else ""
            except OSError as error:
                self.fault = str(error)
            if self.fault:
                self.is_behind = True

    def close(self) -> None:
        self._closed.set()
        with self._writing:
            if self.is_behind:
                publish(Record(self.folder))
                self.is_behind = False


if __name__ == "__main__":
    try:
        opening.tidy_marks_file(Record(Path(sys.argv[1])))
        publish(RecordBeingMarked(Path(sys.argv[1])))
    except (GradeError, OSError) as error:
        sys.exit(str(error))
