"""Checks the product on a GPU within nine minutes, and writes each figure as soon as it is known.

    python experiments/check_gpu.py [PART...] [--output FILE] [--minutes N] [--rehearse]

With `gpu-kit/`, this Python is used and nothing is downloaded; otherwise `.venv` is set up first.
`--rehearse` runs the parts briefly on the CPU, which checks this script and says nothing of a GPU.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
KIT = ROOT / "gpu-kit"
PROBE = "import jax; d = jax.devices()[0]; print(d.platform, d.device_kind)"
UNMET = "import sys, experiments.gpu_kit as kit; print(*kit.unmet(sys.argv[1]), sep=', ')"
#: For ten epochs of `mnist_100_full`, and so for all of it.
MAX_ERROR_PERCENT = 2.6
#: What a paused run needs to start, save and evaluate.
PAUSING_SECONDS = 20

Figures = Iterator[dict[str, Any]]


class Failed(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


class Machine:
    """Runs programs on the device, each until `deadline` at the latest."""

    def __init__(self, scratch: Path, *, rehearsal: bool) -> None:
        self.scratch, self.rehearsal, self.python = scratch, rehearsal, sys.executable
        self.deadline = time.monotonic() + 120
        self.env = dict(os.environ, PYTHONUNBUFFERED="1", DEVICE="cpu" if rehearsal else "gpu")
        self.env |= {"JAX_PLATFORMS": "cpu"} if rehearsal else {}
        # The machine's own plugins may not work with the kit's pytest, or may raise warnings.
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        self._children: list[subprocess.Popen[str]] = []

    def unpack_the_kit(self) -> None:
        with tarfile.open(KIT / "packages.tar.xz") as archive:
            archive.extractall(self.scratch / "site", filter="data")
        paths = [ROOT, self.scratch / "site", *filter(None, [self.env.get("PYTHONPATH")])]
        self.env["PYTHONPATH"] = os.pathsep.join(map(str, paths))
        self.env |= {"LADDER_DATA_PATH": str(KIT), "HF_HUB_OFFLINE": "1"}
        unmet = self.run("-c", UNMET, self.scratch / "site").strip()
        require(
            not unmet,
            f"neither this Python nor the kit has {unmet}. Put the output of this machine's "
            "`pip list --format=freeze` in experiments/gpu_machine.txt, and make the kit again",
        )

    def install(self) -> None:
        extras = ["test"] if self.rehearsal else ["test", "benchmark", "cuda"]
        subprocess.run(["make", *(f".venv/installed-{x}" for x in extras)], cwd=ROOT, check=True)
        self.python = str(ROOT / ".venv" / "bin" / "python")
        data = self.python, "run.py", "data"
        if subprocess.run([*data, "info", "mnist"], cwd=ROOT).returncode:
            subprocess.run([*data, "prepare", "mnist"], cwd=ROOT, check=True)

    def run(self, *words: object, statuses: tuple[int, ...] = (0,)) -> str:
        """The program's output."""
        command = [self.python, *map(str, words)]
        child = subprocess.Popen(
            command, cwd=ROOT, env=self.env, text=True, stdout=subprocess.PIPE, process_group=0
        )
        self._children.append(child)
        try:
            output, _ = child.communicate(timeout=self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            self.stop()
            child.communicate()
            raise Failed("it ran out of time") from None
        require(child.returncode in statuses, f"{' '.join(command)} ended with {child.returncode}")
        return output

    def together(self, jobs: Mapping[str, Callable[[], Any]]) -> Iterator[tuple[str, Any]]:
        """Each job's result as it ends. They spend their time compiling, on cores of their own."""
        with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 4)) as pool:
            names, errors = {pool.submit(job): name for name, job in jobs.items()}, []
            try:
                for done in as_completed(names):
                    if error := done.exception():
                        errors.append(f"{names[done]}: {error}")
                    else:
                        yield names[done], done.result()
            finally:
                self.stop()
        require(not errors, "; ".join(errors))

    def stop(self) -> None:
        """End the running programs, with their workers, which would hold the card."""
        self.deadline = min(self.deadline, time.monotonic())
        for child in self._children:
            with suppress(ProcessLookupError):
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)

    def train(self, folder: Path, *flags: object) -> list[dict[str, Any]]:
        words = "run.py", "train", "--preset", "mnist_100_full", "--run-dir", folder, "--json"
        results = list(map(json.loads, self.run(*words, *flags, statuses=(0, 75)).splitlines()))
        on_device = all(each["device"].startswith(self.env["DEVICE"]) for each in results)
        require(results and on_device, "it trained on another device")
        return results


def tests(machine: Machine, *chosen: str, may_skip: bool = True) -> Figures:
    report, workers = machine.scratch / "tests.xml", min(8, os.cpu_count() or 1)
    report.unlink(missing_ok=True)
    words = "-m", "pytest", "-q", "-p", "xdist.plugin", "-n", workers, "--junitxml", report, *chosen
    print(machine.run(*words, statuses=(0, 1)))
    require(report.exists(), "pytest did not start")
    suite = ElementTree.parse(report).getroot()[0]
    counts = {name: int(suite.attrib[name]) for name in ("tests", "failures", "errors", "skipped")}
    yield counts
    require(counts["tests"] and not counts["failures"] + counts["errors"], "tests failed")
    require(may_skip or not counts["skipped"], "tests were skipped")


def resume(machine: Machine) -> Figures:
    """Ten epochs on MNIST, straight and with a pause in mid-epoch."""

    def train(name: str, *stops: int) -> dict[str, Any]:
        for stop in stops:
            flags = "--num-epochs", 10, "--deterministic", "--max-iterations", stop
            (result,) = machine.train(machine.scratch / name, *flags)
        return result

    pause, end = (7, 20) if machine.rehearsal else (2345, 10**6)
    jobs = {"straight": partial(train, "a", end), "resumed": partial(train, "b", pause, end)}
    results = []
    for name, result in machine.together(jobs):
        results.append(result)
        yield {
            name: {k: result[k] for k in ("iterations", "test_error_percent", "parameters_sha256")}
        }
    require(len({each["parameters_sha256"] for each in results}) == 1, "the weights differ")
    _require_learnt(machine, results)


def benchmark(machine: Machine, *words: str) -> Figures:
    output, rounds = machine.scratch / "benchmark.json", 1 if machine.rehearsal else 7
    output.unlink(missing_ok=True)
    print(machine.run("experiments/benchmark", *words, "--rounds", rounds, "--output", output))
    (parts,) = json.loads(output.read_text()).values()
    for name, part in parts.items():
        medians = {rival: statistics.median(times) for rival, times in part["ms"].items()}
        yield {name: {"median_ms": medians, **part}}


def paper(machine: Machine, seeds: int = 1) -> Figures:
    """The paper's whole run. One that outlasts its time pauses, for the next check to resume."""
    folder = (machine.scratch if machine.rehearsal else ROOT / "runs" / "check-gpu") / f"{seeds}"
    started = time.monotonic()
    limits = ["--time-limit", max(1, int(machine.deadline - started) - PAUSING_SECONDS)]
    if machine.rehearsal:
        seeds, limits = min(seeds, 2), [*limits, "--max-iterations", 20]
    results = machine.train(folder, "--seed", *range(1, seeds + 1), *limits)
    clock = folder / "seconds.txt"
    seconds = time.monotonic() - started + (float(clock.read_text()) if clock.exists() else 0)
    clock.write_text(str(seconds))
    keys = "status", "iterations", "test_error_percent"
    yield {"training_seconds": round(seconds, 1), **{k: [r[k] for r in results] for k in keys}}
    if all(each["status"] == "finished" for each in results):
        shutil.rmtree(folder)  # The next check is to measure it afresh.
    _require_learnt(machine, results)


def _require_learnt(machine: Machine, results: list[dict[str, Any]]) -> None:
    finished = all(each["status"] == "finished" for each in results)
    require(finished or machine.rehearsal, "it paused; repeat this part to carry on")
    error = statistics.median(each["test_error_percent"] for each in results)
    limit = 50 if machine.rehearsal else MAX_ERROR_PERCENT  # Twenty steps reach about 20%.
    require(error < limit, f"the test error is {error}%, and not under {limit}%")


def user(machine: Machine) -> Figures:
    effort = "quick" if machine.rehearsal else "normal"
    jobs = {
        name: partial(machine.run, "experiments/users_path.py", name, effort)
        for name in ("table", "estimators", "photos", "texts")
    }
    for name, output in machine.together(jobs):
        yield {name: json.loads(output)}


#: The parts, most valuable first, each with the seconds that those before it must leave it.
DEFAULT: dict[str, tuple[Callable[[Machine], Figures], int]] = {
    "reference": (
        lambda m: tests(m, "tests/test_reference.py", "-m", "not gpu", may_skip=False),
        0,
    ),
    "resume": (resume, 70),
    "step": (lambda m: benchmark(m, "mnist_100_full", "--peers", "eager"), 60),
    "paper": (paper, 90),
    "user": (user, 110),
}
BY_NAME: dict[str, Callable[[Machine], Figures]] = {
    "devices": lambda m: tests(m, "tests/devices/test_gpu.py", may_skip=m.rehearsal),
    "framework": lambda m: tests(m, "tests/training", "tests/extensions"),
    "model": lambda m: tests(m, "tests/model", "tests/learners", "tests/runs"),
    "peers": lambda m: benchmark(m, "mnist_100_full"),
    "convolution": lambda m: benchmark(m, "mnist_100_conv_gamma"),
    "loop": lambda m: benchmark(m, "loop", "loop_with_short_epochs", "five_steps"),
    "seeds": partial(paper, seeds=32),
}
PARTS = DEFAULT | {name: (part, 60) for name, part in BY_NAME.items()}


def check(machine: Machine, parts: list[str], end: float, record: Callable[..., None]) -> list[str]:
    """Run the parts by the time `end`, and return those that failed."""
    failed = []
    for number, name in enumerate(parts):
        started, known = time.monotonic(), {"passed": False}
        reserved = sum(PARTS[later][1] for later in parts[number + 1 :])
        machine.deadline = max(end - reserved, started + (end - started) / (len(parts) - number))
        record(name, known)
        try:
            for figures in PARTS[name][0](machine):
                record(name, known := known | figures)
            known["passed"] = True
        except Exception as error:  # The later parts still have their chance.
            if not isinstance(error, Failed):
                traceback.print_exc()
            known["reason"] = str(error)
            failed.append(name)
        record(name, known | {"seconds": round(time.monotonic() - started, 1)})
    return failed


def write(path: Path, device: str, part: str, figures: Mapping[str, Any]) -> None:
    whole = json.loads(path.read_text()) if path.exists() else {}
    whole.setdefault(device, {})[part] = figures
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial_file := path.with_suffix(".partial")).write_text(json.dumps(whole, indent=1) + "\n")
    partial_file.replace(path)
    if "seconds" in figures:
        print(f"check-gpu: {part}: {json.dumps(figures)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "gpu.json")
    parser.add_argument("--minutes", type=float, default=9, help="for all the parts together")
    parser.add_argument("--rehearse", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    cards = (Path(name).exists() for name in ("/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg"))
    if not (args.rehearse or any(cards) or shutil.which("nvidia-smi")):
        sys.exit("check-gpu: this machine has no NVIDIA GPU, so nothing was checked.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(Path(scratch), rehearsal=args.rehearse)
        if not KIT.is_dir():
            machine.install()
        machine.deadline = end = time.monotonic() + 60 * args.minutes - 5
        try:
            if KIT.is_dir():
                machine.unpack_the_kit()
            platform, _, device = machine.run("-c", PROBE).strip().partition(" ")
            require(platform == machine.env["DEVICE"], "JAX finds no GPU; see `ladder devices`")
            record = partial(write, args.output, "rehearsal on " * args.rehearse + device)
            failed = check(machine, args.parts or list(DEFAULT), end, record)
        except Failed as error:
            sys.exit(f"check-gpu: nothing was checked, as {error}.")
        finally:
            machine.stop()
    print(f"check-gpu: the figures are in {args.output}. Failed: {', '.join(failed) or 'none'}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
