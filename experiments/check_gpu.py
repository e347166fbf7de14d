"""Runs the tests and the benchmarks on a GPU, and gathers the figures in one JSON file.

    python experiments/check_gpu.py [PART...] [--output FILE] [--rehearse]

Each part is stopped before ten minutes, and adds to the file. With `gpu-kit/`, this Python is used
and nothing is downloaded; otherwise `.venv` is set up. `--rehearse` runs every part briefly on the
CPU, which checks this script and says nothing of a GPU.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from gpu_kit import KIT, ROOT, WHEELS

SECONDS = 570
PROBE = "import jax; d = jax.devices()[0]; print(d.platform, d.device_kind)"
#: The tests that take the chosen device, in parts that compile about equally long.
TESTS = {
    "tests": ["-m", "gpu", "tests/devices/test_gpu.py", "tests/test_reference.py"],
    "framework": ["tests/training", "tests/extensions"],
    "model": ["tests/model", "tests/learners", "tests/runs"],
}
BENCHMARKS = {
    "step": ["mnist_100_full"],
    "convolution": ["mnist_100_conv_gamma"],
    "loop": ["loop", "loop_with_short_epochs", "start"],
}
SEEDS = {"paper": 1, "seeds": 32}
PARTS = (*TESTS, *BENCHMARKS, *SEEDS)

Figures = dict[str, object]


class Machine:
    def __init__(self, scratch: Path, *, rehearsal: bool) -> None:
        self.scratch, self.rehearsal = scratch, rehearsal
        self.env = dict(os.environ, PYTHONUNBUFFERED="1", DEVICE="cpu" if rehearsal else "gpu")
        self.python = self._from_the_kit() if KIT.is_dir() else self._from_the_network()
        platform, _, self.device = self._probe().partition(" ")
        if platform != self.env["DEVICE"]:
            sys.exit(
                f"check-gpu: JAX finds no GPU, only {platform or 'an error'}. Check that "
                "nvidia-smi works, and that JAX_PLATFORMS and CUDA_VISIBLE_DEVICES allow it."
            )

    def run(self, *words: object, capture: bool = False) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.python, *map(str, words)],
            cwd=ROOT,
            env=self.env,
            timeout=SECONDS,
            text=True,
            stdout=subprocess.PIPE if capture else None,
        )

    def _probe(self) -> str:
        if self.rehearsal:
            self.env["JAX_PLATFORMS"] = "cpu"
        return self.run("-c", PROBE, capture=True).stdout.strip()

    def _from_the_kit(self) -> str:
        self.env["LADDER_DATA_PATH"] = str(KIT)
        site = self.scratch / "site"
        if absent := [
            name for module, name in WHEELS.items() if not importlib.util.find_spec(module)
        ]:
            offline = "--no-index", "--no-deps", "--find-links", str(KIT / "wheels")
            install = sys.executable, "-m", "pip", "install", "--quiet", *offline
            subprocess.run([*install, "--target", site, *absent], check=True)
        paths = [str(ROOT), str(site), *filter(None, [self.env.get("PYTHONPATH")])]
        self.env["PYTHONPATH"] = os.pathsep.join(paths)
        return sys.executable

    def _from_the_network(self) -> str:
        extras = ["test"] if self.rehearsal else ["test", "benchmark"]
        subprocess.run(["make", *(f".venv/installed-{x}" for x in extras)], cwd=ROOT, check=True)
        self.python = str(ROOT / ".venv" / "bin" / "python")
        if not self.rehearsal and not self._probe().startswith("gpu"):
            subprocess.run(["make", ".venv/installed-cuda"], cwd=ROOT, check=True)
        return self.python


def run_tests(machine: Machine, part: str) -> Figures:
    report, chosen = machine.scratch / "tests.xml", TESTS[part]
    if machine.rehearsal:  # Those marked for a GPU would all skip.
        chosen = ["tests/training/test_evaluator.py"]
    status = machine.run(
        "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", 4, *chosen, "--junitxml", report
    )
    suite = ElementTree.parse(report).getroot()[0]
    counts = {name: int(suite.attrib[name]) for name in ("tests", "failures", "errors", "skipped")}
    all_ran = counts["tests"] and not (part == "tests" and counts["skipped"])
    return {"passed": not status.returncode and bool(all_ran), **counts}


def run_benchmarks(machine: Machine, part: str) -> Figures:
    output = machine.scratch / f"{part}.json"
    brief = ["--rounds", 1, "--no-peers"] if machine.rehearsal else ["--rounds", 7]
    if machine.run(
        "experiments/benchmark", *BENCHMARKS[part], *brief, "--output", output
    ).returncode:
        return {"passed": False}
    found = json.loads(output.read_text())[machine.device]
    medians = {
        name: {rival: statistics.median(times) for rival, times in figures["ms"].items()}
        for name, figures in found.items()
    }
    return {"passed": True, "median_ms": medians, "rounds": found}


def run_paper(machine: Machine, part: str) -> Figures:
    """The paper's whole run. One that outlasts the part pauses, for the next check to resume."""
    if not KIT.is_dir() and machine.run("run.py", "data", "info", "mnist").returncode:
        machine.run("run.py", "data", "prepare", "mnist")
    folder = (machine.scratch if machine.rehearsal else ROOT / "runs" / "check-gpu") / part
    seeds = range(1, 1 + min(SEEDS[part], 2 if machine.rehearsal else 99))
    limit = ["--max-iterations", 3] if machine.rehearsal else ["--time-limit", SECONDS - 120]
    words = "run.py", "train", "--preset", "mnist_100_full", "--seed", *seeds, *limit
    started = time.monotonic()
    done = machine.run(*words, "--run-dir", folder, "--json", capture=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    if not results:
        return {"passed": False}
    clock = folder / "seconds.txt"
    seconds = time.monotonic() - started + (float(clock.read_text()) if clock.exists() else 0)
    clock.write_text(str(seconds))
    if not done.returncode:  # The next check is to measure it afresh.
        shutil.rmtree(folder)
    return {
        "passed": not done.returncode,
        "seconds": round(seconds, 1),
        **{
            key: [r[key] for r in results]
            for key in ("status", "iterations", "test_error_percent", "device")
        },
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "gpu.json")
    parser.add_argument("--rehearse", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    cards = (Path(name).exists() for name in ("/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg"))
    if not (args.rehearse or any(cards) or shutil.which("nvidia-smi")):
        sys.exit("check-gpu: this machine has no NVIDIA GPU, so nothing was checked.")

    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(Path(scratch), rehearsal=args.rehearse)
        for part in args.parts or PARTS:
            run = (
                run_tests if part in TESTS else run_benchmarks if part in BENCHMARKS else run_paper
            )
            try:
                figures = run(machine, part)
            except subprocess.TimeoutExpired:
                figures = {"passed": False, "timed_out": True}
            record = json.loads(args.output.read_text()) if args.output.exists() else {}
            label = f"rehearsal on {machine.device}" if args.rehearse else machine.device
            record.setdefault(label, {})[part] = figures
            args.output.parent.mkdir(parents=True, exist_ok=True)
            args.output.write_text(json.dumps(record, indent=1) + "\n")
            failed += [] if figures["passed"] else [part]
    print(f"check-gpu: the figures are in {args.output}. Failed: {', '.join(failed) or 'none'}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
