"""Runs the `ladder` command until its standard input closes, as it does however the server ends.

It is run as a script. A kill leaves no file of a run half written.
"""

import os
import runpy
import threading


def _exit_at_end_of(descriptor: int) -> None:
    os.read(descriptor, 1)
    os._exit(1)


if __name__ == "__main__":
    # On Windows, a pending read of the standard input itself would block the loading of libraries.
    tether = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_exit_at_end_of, args=[tether], daemon=True).start()
    runpy.run_module("ladder", run_name="__main__", alter_sys=True)
