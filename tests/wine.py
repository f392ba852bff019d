"""A Windows Python with grade in a virtual environment, under Wine. It is built once, in the user's cache folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock
from uv import find_uv_bin

from support import ROOT

COMPILER = "x86_64-w64-mingw32-gcc"
TOOLS = ["wine", COMPILER, "micromamba"]
PYTHON = "3.11"  # 3.12 crashes in Wine 8's WMI
# Extensions written in Rust need this function, which Wine 8 lacks. SystemFunction036 is RtlGenRandom.
RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""


def missing_tools():
    return [tool for tool in TOOLS if not shutil.which(tool)]


def windows_path(path):
    """Wine's drive Z: is the host's root."""
    return "Z:" + str(path).replace("/", "\\")


@dataclass
class Windows:
    prefix: Path

    @property
    def drive(self):
        return self.prefix / "drive_c"

    @property
    def variables(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        return inherited | {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            # Python's own C library, no offer to download Mono or Gecko, and no dialog after a crash.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
            "LC_ALL": "C.UTF-8",
        }

    def call(self, *command, given=""):
        """Through pipes, since Wine gives Python no usable handle for a file."""
        done = subprocess.run(command, cwd=ROOT, env=self.variables, input=given, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, *arguments):
        return self.call("wine", r"C:\venv\Scripts\python.exe", *arguments)

    def build(self):
        shutil.rmtree(self.prefix, ignore_errors=True)
        self.call("wine", "winecfg", "-v", "win10")
        library = self.drive / "windows/system32/bcryptprimitives.dll"
        if not library.exists():
            self.call(COMPILER, "-shared", "-x", "c", "-", "-o", library, "-ladvapi32", given=RANDOM_BYTES)
        source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
        self.call("micromamba", "create", "-qy", "--prefix", self.drive / "python", *source, f"python={PYTHON}")
        self.call("wine", r"C:\python\python.exe", "-m", "venv", r"C:\venv")

    def install(self):
        """This checkout's wheel, and the libraries that it asks for now."""
        packages = self.drive / "venv/Lib/site-packages"
        target = ["--python-platform", "windows", "--python-version", PYTHON, "--target", packages]
        self.call(find_uv_bin(), "pip", "install", *target, "-r", "pyproject.toml", "hypothesis", "pytest-xdist")
        with tempfile.TemporaryDirectory() as folder:
            self.call(find_uv_bin(), "build", "--wheel", "--out-dir", folder)
            wheel = windows_path(next(Path(folder).glob("*.whl")))
            self.python("-m", "pip", "install", "--no-index", "--no-deps", "--force-reinstall", wheel)


@contextmanager
def ready_windows():
    """For one user at a time, as each installs its own checkout."""
    cache = platformdirs.user_cache_path("grade-tests", ensure_exists=True)
    windows = Windows(cache / f"wine-python{PYTHON}")
    with FileLock(cache / "wine.lock"):
        if not (windows.drive / "venv/Scripts/pip.exe").exists():  # the last thing that `build` makes
            windows.build()
        windows.install()
        yield windows
