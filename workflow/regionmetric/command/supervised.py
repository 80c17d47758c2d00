"""Snakemake, ended with all its local jobs as soon as the command that started it dies.

The command holds the other end of standard input, and starts this in a process group of its own.
"""

import atexit
import gc
import os
import signal
import sys
import threading


def _die_with_command(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_die_with_command, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.argv[0] = "snakemake"
    # Snakemake's imports make many objects and little garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from snakemake.cli import main

    main()
