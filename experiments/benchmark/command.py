"""`ladder train`, from this checkout or an earlier one, in a process that trains when told to."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self


class Command:
    def __init__(
        self, checkout: Path, flags: Sequence[str], steps: int, *, trivial: bool = False
    ) -> None:
        self._steps = steps
        self._folder = tempfile.TemporaryDirectory()
        self._errors = Path(self._folder.name, "errors.txt")
        plugin = Path(__file__).with_name("timing_plugin.py")
        words = checkout / "run.py", "train", *flags, "--plugin", plugin, "--num-epochs", "100000"
        with self._errors.open("w") as errors:
            self._child = subprocess.Popen(
                [sys.executable, *words],
                cwd=self._folder.name,
                env=os.environ | {"TIMED_STEPS": str(steps), "TRIVIAL_STEP": "1" * trivial},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self._answer()

    def seconds_per_step(self) -> float:
        print(file=self._child.stdin, flush=True)
        return self._answer() / self._steps

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.communicate()
        self._folder.cleanup()

    def _answer(self) -> float:
        assert self._child.stdout is not None
        if not (line := self._child.stdout.readline()):
            raise RuntimeError(f"The timed command failed:\n{self._errors.read_text()}")
        return float(line)
