"""Trains on 50 labelled digits, with and without the unlabelled ones, and compares."""

import json
import subprocess
import sys


def train(preset: str) -> float:
    flags = "--preset", preset, "--log-every", "50", "--json", "--", preset
    done = subprocess.run([sys.executable, "-m", "ladder", "train", *flags], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)["test_error_percent"]


if __name__ == "__main__":
    alone, ladder = train("digits_baseline"), train("digits")
    print(
        f"\n50 labels alone:                     {alone:4.1f}% test error\n"
        f"50 labels and 1,350 unlabelled rows: {ladder:4.1f}% test error\n"
        f"The unlabelled rows removed {1 - ladder / alone:.0%} of the errors."
    )
