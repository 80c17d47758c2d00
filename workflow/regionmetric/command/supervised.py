"""The jobs of a run, which end as soon as the command dies: `local PLAN CORES`, or `snakemake ...`.

The command holds the other end of standard input, and starts this in a process group of its own.
"""

import atexit
import gc
import os
import signal
import sys
import threading
from pathlib import Path


def _die_with_command(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_die_with_command, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Imports make many objects and little garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    del sys.argv[0]
    if sys.argv[0] == "local":
        from regionmetric.pipeline.engine import local

        sys.exit(local.main(Path(sys.argv[1]), int(sys.argv[2])))
    from snakemake.cli import main

    main()
