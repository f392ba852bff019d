"""The Windows path, on a Windows Python under Wine. The first run fetches that Python and its libraries."""

import sys

import pytest

import wine

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Wine is set up only on Linux"),
    pytest.mark.skipif(bool(wine.missing_tools()), reason=f"needs {', '.join(wine.missing_tools())}"),
]


def test_all_that_must_hold_on_every_platform_holds_on_windows():
    with wine.ready_windows() as windows:
        said = windows.python(
            "-P", "-m", "pytest", "-m", "slow", "-p", "no:cacheprovider", "tests/execute/test_platforms.py"
        )
    assert "platform win32" in said
    assert "skipped" not in said.splitlines()[-1], said
