"""macOS: Seatbelt."""

from collections.abc import Callable
from pathlib import Path

import nono_py


def build(home: Path, readable: list[Path]) -> tuple[str, Callable[[], None]]:
    rights = nono_py.CapabilitySet()
    for path in readable:
        allow = rights.allow_path if path.is_dir() else rights.allow_file
        allow(str(path), nono_py.AccessMode.READ)
    rights.allow_path(str(home), nono_py.AccessMode.READ_WRITE)
    rights.allow_file("/dev/null", nono_py.AccessMode.READ_WRITE)
    rights.block_network()
    return "Seatbelt", lambda: nono_py.apply(rights)
