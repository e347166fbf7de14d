"""A job for other processes to signal and kill: `child.py FOLDER [PAUSE_AT] [slow-save]`."""

import os
import sys
import time
from pathlib import Path

from ladder import Interrupted
from ladder.extensions import Checkpoint, FinishAfter
from tests.support import At, run_loop

folder, pause_at = Path(sys.argv[1]), int(sys.argv[2])


def wait_for_parent(_):
    (folder / "pid").write_text(str(os.getpid()))
    (folder / "pid").replace(folder / "waiting")
    while not (folder / "go").exists():
        time.sleep(0.01)


def hang_in_the_next_save(_):
    os.fsync = wait_for_parent


pause = At(pause_at, hang_in_the_next_save if "slow-save" in sys.argv else wait_for_parent)
saver = Checkpoint(folder, resume=True, every_n_batches=3)
try:
    run_loop(pause, saver, FinishAfter(after_n_epochs=4))
except Interrupted as interruption:
    sys.exit(128 + interruption.signal)
