"""Runs presets over seeds, and records every seed's result with its settings, versions and time.

    python experiments/reproduce.py PRESET... --seeds 1 2 3 [--output FILE] [-- FLAGS OF TRAIN]

Stop it at any time: the same command skips what is recorded and resumes what was running.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from ladder.base import format_table
from ladder.storage import write_file


def train(preset: str, flags: list[str], seed: int) -> dict[str, Any]:
    folder = (
        Path("runs") / "_".join([preset, *(word.lstrip("-") for word in flags)]) / f"seed={seed}"
    )
    words = ["train", "--preset", preset, *flags, "--seed", str(seed), "--run-dir", str(folder)]
    done = subprocess.run(
        [sys.executable, "-m", "ladder", *words, "--json"], stdout=subprocess.PIPE
    )
    if done.returncode or (result := json.loads(done.stdout))["status"] != "finished":
        sys.exit(done.returncode)
    settings = tomllib.loads((folder / "config.toml").read_text())
    last_row = json.loads((folder / "log.jsonl").read_text().splitlines()[-1])
    return {
        **{key: result[key] for key in ("test_error_percent", "iterations", "device")},
        "seconds": round(last_row["time_seconds"]),
        "cores": len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count(),
        "versions": settings.pop("run")["versions"],
        "settings": settings,
    }


def main() -> None:
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    flags = sys.argv[len(own) + 2 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--output", type=Path, default=Path("experiments/results/presets.jsonl"))
    args = parser.parse_args(own)

    def recorded() -> list[dict[str, Any]]:
        lines = args.output.read_text().splitlines() if args.output.exists() else []
        return [json.loads(line) for line in lines]

    table = []
    for preset in args.presets:
        name = " ".join([preset, *flags])
        for seed in args.seeds:
            if not any((run["name"], run["seed"]) == (name, seed) for run in recorded()):
                run = {"name": name, "seed": seed, **train(preset, flags, seed)}
                write_file(args.output, "".join(f"{json.dumps(r)}\n" for r in [*recorded(), run]))
        errors = [run["test_error_percent"] for run in recorded() if run["name"] == name]
        seeds = " ".join(f"{error:.2f}" for error in errors)
        table.append({"run": name, "mean": f"{statistics.mean(errors):.2f}", "each seed": seeds})
    print(format_table(table))


if __name__ == "__main__":
    main()
