"""Times `grade pull` and `grade push` for 300 students, against the tests' stand-ins with 50 ms on each call."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import sites
from corpus import as_bytes
from support import CANCER, GRADE

STUDENTS = 300
DELAY = 0.05


def timed(site, folder, *arguments):
    site.log.clear()
    start, environment = time.monotonic(), os.environ | {"GRADE_LMS_TOKEN": sites.TOKEN}
    subprocess.run([GRADE, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    downloads = site.log.count(site.downloading)
    print(f"  {arguments[0]}: {time.monotonic() - start:.1f} s, {len(site.log)} calls, {downloads} downloads")


for kind in (sites.Canvas, sites.Moodle):
    with closing(kind()) as site, tempfile.TemporaryDirectory() as folder:
        for number in range(1000, 1000 + STUDENTS):
            site.enrol(number, f"Student {number}", {"breast_cancer.ipynb": as_bytes([*CANCER, f"# {number}"])})
        site.delay = DELAY
        print(kind.__name__)
        timed(site, folder, "pull", site.url)
        timed(site, folder, "push", "--yes")
        timed(site, folder, "pull")
        print(f"  {sum(score == 20 for score in site.scores().values())} of {STUDENTS} have full marks in the LMS")
