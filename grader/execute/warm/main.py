"""The warm process: owns the scratch folder, and keeps the notebooks' libraries imported for every worker.

It never holds reference code, answers or anyone's work, so no child can find them in its memory.
It runs on the notebooks' Python, as does all that it imports.
"""

import functools
import gc
import json
import os
import signal
import socket
import sys

from grader.execute import sandbox
from grader.execute.host import cleanup, home, processes
from grader.execute.protocol import Request, Scratch, Setup, encode
from grader.execute.warm.ladder import Ladder
from grader.execute.warm.supervise import supervise


def serve_without_forks(scratch: Scratch, parent: int) -> None:
    """Each run is a fresh interpreter, and each worker has a warm process of its own."""
    for line in sys.stdin.buffer:
        request = Request.decode(line)
        modules = [module for rung in request.rungs for module in rung]
        command = [sys.executable, "-m", "grader.execute.inside.child", str(scratch.root), *modules]
        launch = functools.partial(processes.Program, command)
        os.write(1, encode(supervise(launch, scratch, request.limits, lambda: processes.has_lost(parent))))


def serve(scratch: Scratch, setup: Setup) -> None:
    parent = os.getppid()
    home.lay_out(scratch, setup)
    home.set_environment(scratch, setup)
    processes.adopt_orphans()
    os.write(1, encode(str(scratch.root)))
    if descriptors := sys.argv[1:]:
        Ladder(scratch, parent, socket.socket(fileno=int(descriptors[0]))).serve()
    else:
        serve_without_forks(scratch, parent)


def leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


def main() -> None:
    del sys.path[0]  # the working folder, which `-m` adds
    gc.disable()  # imports leave little garbage
    setup = Setup(**json.loads(sys.stdin.buffer.readline()))
    signal.signal(signal.SIGTERM, leave)
    scratch = Scratch(cleanup.new_scratch())
    try:
        serve(scratch, setup)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes.end_descendants()
        cleanup.remove_tree(scratch.root)
        sandbox.tidy_up()
        os._exit(0)


if __name__ == "__main__":
    main()
