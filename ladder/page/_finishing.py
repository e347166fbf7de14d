"""Trains the real model with the ordinary commands, each in a process of its own."""

import itertools
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import tomli_w

from ladder import storage
from ladder.base import BadInput, Settings, StateDict, only_messages_from
from ladder.config import Config, flag_for
from ladder.data import digest_of
from ladder.labels import GIVEN, PREDICTED, columns_of_fill
from ladder.table import ReadRequest, read_table
from ladder.tasks import METRICS

_FORMAT = storage.Format("ladder-finishing", 1)
_KEPT_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".tsv")
_STEPS = ("Training the model", "Filling in the table", "Writing the report")
_MODEL, _REPORT = "model.h5", "report.html"
_LINES_KEPT = 60


@dataclass(frozen=True)
class _Outcome:
    """How far the last finishing has come.

    Attributes:
        status: Blank, `running`, `done`, `failed` or `stopped`.
        digest: Of the table and the labels that it started from.
        files: The names of the files that it has made, one for each step.
        counts: How many rows of the filled table are `given`, `filled` and `blank`.
        lines: The last that the commands have said.
    """

    status: str = ""
    digest: str = ""
    target_error: float | None = None
    files: list[str] = field(default_factory=list)
    estimate: StateDict | None = None
    counts: dict[str, int] | None = None
    lines: list[str] = field(default_factory=list)


class _Ended(Exception):
    """A command has failed or been stopped."""


class Finishing:
    """Runs `train`, `fill` and `report` in the background, and remembers what came of them."""

    def __init__(self, folder: Path, private: Path, settings: Settings) -> None:
        self._folder, self._private = folder.absolute(), private.absolute()
        self._settings = {**settings, "data": str(Path(settings["data"]).absolute())}
        self._outcome = _Outcome()
        with suppress(storage.Damaged):  # Finishing again makes it anew.
            if (path := self._private / "finishing.h5").exists():
                self._outcome = _Outcome(**storage.load(path, _FORMAT))
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[str] | None = None
        self._stopping, self._starting = threading.Event(), threading.Lock()

    @property
    def files(self) -> dict[str, Path]:
        """The files that it has made and that are still there, by name."""
        paths = {name: self._folder / name for name in self._outcome.files}
        return {name: path for name, path in paths.items() if path.is_file()}

    def state(self, digest: Callable[[], str]) -> StateDict:
        """Return the outcome for the page. `digest` gives that of the table and labels now."""
        outcome = self._outcome
        is_outdated = bool(outcome.status) and outcome.digest != self._with_settings(digest())
        if is_outdated and outcome.status != "running" and not outcome.files:
            outcome, is_outdated = _Outcome(), False  # A failure on other labels is old news.
        return asdict(outcome) | {
            "steps": _STEPS,
            "done": len(outcome.files),
            "files": list(self.files),
            "is_outdated": is_outdated,
            "folder": str(self._folder),
        }

    def start(
        self, settings: Settings, labels: Path | None, target_error: float | None, digest: str
    ) -> None:
        """Begin. A model that was trained on these very labels only fills the table again."""
        if self._outcome.status == "running":
            raise BadInput("The model is being trained already.")
        settings = {**self._settings, **settings}
        settings |= {"labels": [str(labels.absolute())]} if labels else {}
        settings.pop("device", None)
        storage.write_file(self._private / "settings.toml", tomli_w.dumps(settings))
        outcome = _Outcome("running", self._with_settings(digest), target_error)
        if outcome.digest == self._outcome.digest and _MODEL in self.files:
            outcome = replace(outcome, files=[_MODEL], estimate=self._outcome.estimate)
        self._store(outcome)
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """End any command under way, and wait for that."""
        with self._starting:
            self._stopping.set()
            if self._child:
                self._child.kill()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        status = "failed"
        try:
            for step in (self._train, self._fill, self._report)[len(self._outcome.files) :]:
                name = step()
                self._store(replace(self._outcome, files=[*self._outcome.files, name]))
            status = "done"
        except _Ended:
            status = "stopped" if self._stopping.is_set() else "failed"
        except (BadInput, OSError) as error:
            self._note(str(error))
        finally:
            self._outcome = replace(self._outcome, status=status)
            with suppress(OSError):
                self._store(self._outcome)

    def _train(self) -> str:
        config, device = self._private / "settings.toml", self._settings.get("device")
        flags = _flags(config=config, run_dir=self._folder, device=device)
        result = json.loads(self._command("train", *flags, flag_for("overwrite"), "--json"))
        for metric in METRICS:
            if (value := result.get(f"estimated_{metric}")) is not None:
                interval = result.get(f"estimated_{metric.removesuffix('_percent')}_interval")
                estimate = {"metric": metric, "value": value, "interval": interval}
                self._outcome = replace(self._outcome, estimate=estimate)
        return _MODEL

    def _fill(self) -> str:
        suffix = Path(self._settings["data"]).suffix.lower()
        suffix = suffix if suffix in _KEPT_SUFFIXES else ".csv"
        # An earlier one holds labels, which are never written over.
        names = (f"filled{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
        filled = next(path for name in names if not (path := self._folder / name).exists())
        flags = _flags(output=filled, target_error=self._outcome.target_error)
        self._command("fill", str(self._folder), *flags)
        self._outcome = replace(self._outcome, counts=self._counts_in(filled))
        return filled.name

    def _report(self) -> str:
        self._command("report", str(self._folder))
        return _REPORT

    def _counts_in(self, filled: Path) -> dict[str, int] | None:
        """Count in the file itself, so that the page cannot say other than the file does."""
        options = Config.of(self._settings).reading
        with suppress(BadInput), only_messages_from(logging.ERROR):
            table = read_table(filled, ReadRequest(options))
            if column := columns_of_fill(table).get("label_source"):
                sources = Counter(column.texts)
                given, predicted = sources[GIVEN], sources[PREDICTED]
                return {
                    "given": given,
                    "filled": predicted,
                    "blank": len(table) - given - predicted,
                }
        return None

    def _command(self, *words: str) -> str:
        """Run a command of `ladder`, and return its standard output."""
        # The child must find this very package, wherever it is, and none in the working folder.
        paths = [str(Path(__file__).parents[2]), *filter(None, [os.getenv("PYTHONPATH")])]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"}
        with tempfile.TemporaryFile(dir=self._private) as output:
            with self._starting:
                if self._stopping.is_set():
                    raise _Ended
                self._child = subprocess.Popen(
                    [sys.executable, "-P", Path(__file__).with_name("_tethered.py"), *words],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=subprocess.PIPE,
                    encoding="utf-8",
                    errors="replace",
                    env=variables,
                )
            with self._child as child:
                for line in child.stderr or ():
                    self._note(line.rstrip())
                # Leaving the block closes the tether, so the child must have ended by itself.
                if child.wait():
                    raise _Ended
            output.seek(0)
            return output.read().decode()

    def _note(self, line: str) -> None:
        self._outcome = replace(self._outcome, lines=[*self._outcome.lines, line][-_LINES_KEPT:])

    def _with_settings(self, digest: str) -> str:
        return digest_of(digest, sorted(map(str, self._settings.items())))

    def _store(self, outcome: _Outcome) -> None:
        """Store an outcome as the next server is to find it, which nothing is running for."""
        status = "stopped" if outcome.status == "running" else outcome.status
        storage.save(self._private / "finishing.h5", _FORMAT, asdict(outcome) | {"status": status})
        self._outcome = outcome


def _flags(**values: object) -> list[str]:
    return [f"{flag_for(name)}={value}" for name, value in values.items() if value]
