"""Trains the real model with the ordinary commands, each in a process of its own."""

import itertools
import os
import subprocess
import sys
import threading
from pathlib import Path

import tomli_w

from ladder.base import BadInput, Settings, StateDict
from ladder.config import flag_for
from ladder.storage import write_file
from ladder.tasks import Task

_KEPT_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".tsv")
_LINES_SHOWN = 40


class Finishing:
    """`files` are those that it has made, by name."""

    def __init__(self, folder: Path, private: Path, settings: Settings) -> None:
        self._folder, self._private, self._settings = folder.absolute(), private, settings
        self._status, self._steps, self._done = "", list[str](), 0
        self._lines: list[str] = []
        self._child: subprocess.Popen[str] | None = None
        self.files: dict[str, Path] = {}

    def state(self) -> StateDict:
        """The `status` is empty, `running`, `done` or `failed`."""
        return {
            "status": self._status,
            "steps": self._steps,
            "done": self._done,
            "lines": self._lines[-_LINES_SHOWN:],
            "files": list(self.files),
            "folder": str(self._folder),
        }

    def start(self, task: Task, labels: Path | None, target_error: float | None) -> None:
        if self._status == "running":
            raise BadInput("The model is being trained already.")
        settings = {**self._settings, **task.settings()}
        settings["data"] = str(data := Path(settings["data"]).absolute())
        settings |= {"labels": [str(labels.absolute())]} if labels else {}
        launch = {"device": settings.pop("device", None)}
        write_file(config := self._private.absolute() / "settings.toml", tomli_w.dumps(settings))
        suffix = data.suffix.lower() if data.suffix.lower() in _KEPT_SUFFIXES else ".csv"
        # An earlier one holds labels, which are never written over.
        names = (f"filled{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
        filled = next(path for name in names if not (path := self._folder / name).exists())
        folder = str(self._folder)
        train = "train", *_flags(config=config, run_dir=folder, **launch), flag_for("overwrite")
        fill = "fill", folder, *_flags(output=filled, target_error=target_error)
        steps = {
            "Training the model": (train, "model.h5"),
            "Filling in the table": (fill, filled.name),
            "Writing the report": (("report", folder), "report.html"),
        }
        self._status, self._steps, self._done = "running", list(steps), 0
        self._lines, self.files = [], {}
        threading.Thread(target=self._run, args=[list(steps.values())], daemon=True).start()

    def stop(self) -> None:
        self._status = "failed"
        if self._child:
            self._child.terminate()

    def _run(self, steps: list[tuple[tuple[str, ...], str]]) -> None:
        # The child must find this very package, wherever it is, and none in the working folder.
        paths = [str(Path(__file__).parents[2]), *filter(None, [os.getenv("PYTHONPATH")])]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"}
        for words, name in steps:
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "ladder", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env=variables,
            ) as self._child:
                for line in self._child.stdout or ():
                    self._lines.append(line.rstrip())
            if self._child.returncode or self._status != "running":
                self._status = "failed"
                return
            self._done, self.files = self._done + 1, self.files | {name: self._folder / name}
        self._status = "done"


def _flags(**values: object) -> list[str]:
    return [f"{flag_for(name)}={value}" for name, value in values.items() if value]
