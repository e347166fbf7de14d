"""A run's folder: its settings, its text log, and where the other files lie."""

import itertools
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import tomli_w

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, SettingValue, copied_to
from ladder.config import FORMAT_VERSION, SETTINGS, Config, Role, expand, read_config, read_toml
from ladder.features import FEATURIZERS, newest_features_version
from ladder.runs._plan import Plan
from ladder.storage import Damaged, library_versions, make_writable_folder, write_file


class OtherRun(BadInput):
    """A folder holds a run with other data or settings."""


@dataclass(frozen=True)
class StoredRun:
    """What `config.toml` says."""

    settings: dict[str, SettingValue]
    chosen: tuple[str, ...]
    data_fingerprint: str
    features_version: int
    fitted_on_arrays: bool

    @property
    def chosen_settings(self) -> Settings:
        return {name: self.settings[name] for name in self.chosen}


@dataclass(frozen=True)
class RunFolder:
    path: Path
    #: Whether the caller is an estimator, whose data are in no file.
    fitted_on_arrays: bool = False

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def model(self) -> Path:
        return self.path / "model.h5"

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def learners(self) -> Path:
        return self.path / "learners"

    @property
    def has_progress(self) -> bool:
        return self.model.exists() or any(self.checkpoints.glob("*.h5"))

    @property
    def resume_command(self) -> str:
        return (
            "fit(X, y)" if self.fitted_on_arrays else f"ladder resume {shlex.quote(str(self.path))}"
        )

    @classmethod
    def claim_next(cls, name: str) -> "RunFolder":
        """Create `results/NAME0`, or the first number free. Creating is atomic, so jobs differ."""
        make_writable_folder((Path("results") / f"{name}0").parent)
        for number in itertools.count():
            with suppress(FileExistsError):
                (path := Path("results") / f"{name}{number}").mkdir()
                break
        return cls(path)

    def read(self) -> StoredRun | None:
        """The stored settings, or None if no run has started here."""
        if not self.config.is_file():
            if taken := [p for p in (self.model, self.log, self.checkpoints) if p.exists()]:
                raise BadInput(
                    f"{self.path} holds {taken[0].name} but no config.toml. Use another folder."
                )
            if (self.path / "trained_params.npz").exists():
                raise BadInput(f"{self.path} is a run of the original program; it cannot resume.")
            return None
        settings = expand(read_config(self.config))[0]
        match read_toml(self.config):
            case {"run": {"chosen": list(chosen), "data_fingerprint": str(fingerprint), **more}}:
                if (version := more.get("features_version", 1)) not in FEATURIZERS:
                    raise BadInput(
                        f"{self.path} has features of version {version}, and this release has up "
                        f"to version {newest_features_version()}. Upgrade ladder to open it."
                    )
                on_arrays = bool(more.get("fitted_on_arrays"))
                return StoredRun(settings, tuple(chosen), fingerprint, version, on_arrays)
        raise BadInput(
            f"{self.config} was not written by a run, and a run would overwrite it. "
            "Choose another folder."
        )

    def write(self, plan: Plan) -> None:
        settings = plan.config.stored_settings()
        for name in settings.keys() & vars(plan.config.files).keys():
            paths = settings[name] if name == "labels" else [settings[name]]
            paths = [str(Path(path).absolute()) for path in paths]
            settings[name] = paths if name == "labels" else paths[0]
        began = read_toml(self.config)["run"] if self.has_progress else {}
        run = {
            "chosen": list(plan.chosen),
            "data_fingerprint": plan.source.fingerprint,
            "features_version": plan.features_version,
            **({"fitted_on_arrays": True} if self.fitted_on_arrays else {}),
            "versions": began.get("versions", library_versions()),
        }
        table = {"format_version": FORMAT_VERSION, **settings, "run": run}
        write_file(self.config, tomli_w.dumps(table))

    def finished_model(self, plan: Plan) -> Model | None:
        """The run's model, unless the checkpoints must build it again."""
        if self.model.exists():
            with suppress(Damaged):
                model = Model.load(self.model)
                same_length = model.config.schedule.num_epochs == plan.config.schedule.num_epochs
                # Data in other units have the same features, but the model would misread them.
                same_units = model.codec.reads_like(plan.source.examples.codec)
                if model.training.get("status") == "finished" and same_length and same_units:
                    opened = {
                        each.column: each.opened for each in plan.source.examples.codec.embeddings
                    }
                    codec = model.codec.with_embeddings(
                        lambda each: replace(each, opened=opened[each.column])
                    )
                    return replace(model, config=plan.config, codec=codec)
        return None

    def refuse_changes(self, stored: StoredRun, given: Settings) -> None:
        """Refuse a `train` command whose result would differ from that of the stored run."""
        then = Config.of(stored.settings).settings()
        now = Config.of({**stored.chosen_settings, **given}).settings()
        changed = [s for s in SETTINGS.values() if s.alters_result and then[s.name] != now[s.name]]
        if not changed:
            return
        differences = "; ".join(
            f"`{s.name}` is {s.spell(now[s.name])} here but {s.spell(then[s.name])} there"
            for s in changed
        )
        carry_on = f"`{self.resume_command}`"
        if self.fitted_on_arrays:
            carry_on = "its settings"
        elif [s.name for s in changed] == ["num_epochs"] and now["num_epochs"] > then["num_epochs"]:
            carry_on = f"`{self.resume_command} {changed[0].flag} {now['num_epochs']}`"
        raise OtherRun(
            f"{self.path} holds a run with other settings: {differences}. To carry that run on, "
            f"use {carry_on}; to start a new one, give another `run_dir`, or `overwrite`."
        )

    def refuse_other_data(self, stored: StoredRun, fingerprint: str) -> None:
        if stored.data_fingerprint != fingerprint:
            moved = "" if self.fitted_on_arrays else " (`data` gives their new location)"
            raise OtherRun(
                f"The data have changed since the run in {self.path} began. To train on the new "
                f"ones, give another `run_dir`, or `overwrite`; to carry on, restore them{moved}."
            )

    def require_data_files(self, stored: StoredRun) -> None:
        if stored.fitted_on_arrays and not self.fitted_on_arrays:
            raise BadInput(
                f"The run in {self.path} was fitted on a program's arrays, which it does not hold. "
                "Only that program's fit can carry it on, and scoring it takes a file in `data`."
            )

    @contextmanager
    def text_log(self, earlier: tuple[str, ...]) -> Iterator[None]:
        """Append `earlier` lines, and then every message, to `log.txt`."""
        path = self.path / "log.txt"
        text = path.read_bytes() if path.exists() else b""
        with path.open("ab", buffering=0) as file:
            file.truncate(text.rfind(b"\n") + 1)  # A kill may have torn the last line.

            def append(line: str) -> None:
                with suppress(OSError):  # On a full disk, the next checkpoint stops the run.
                    file.write(f"{line}\n".encode(errors="replace"))

            for line in earlier:
                append(line)
            with copied_to(append):
                yield


def carried_over(stored: StoredRun) -> dict[str, SettingValue]:
    """The settings that stay as they were unless a new command changes them."""
    return {k: v for k, v in stored.settings.items() if SETTINGS[k].role == Role.CADENCE}


def grid_in(path: Path) -> list[RunFolder]:
    """The runs of the grid at `path`, if one is there."""
    configs = sorted(path.glob("*=*/config.toml")) or sorted(path.glob("run[0-9]*/config.toml"))
    return [RunFolder(config.parent) for config in configs]


def run_folders(path: Path) -> list[RunFolder]:
    """The run at `path`, or the runs of the grid there."""
    if RunFolder(path).read():
        return [RunFolder(path)]
    if grid := grid_in(path):
        return grid
    raise BadInput(f"{path} is not a run folder: it has no config.toml.")
