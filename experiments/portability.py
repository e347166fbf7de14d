"""Goes through a user's commands on this system, and fails at the first that goes wrong.

    python experiments/portability.py

The paths and the labels have spaces, and letters that no single code page holds.
"""

import csv
import importlib.util
import io
import json
import platform
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TABLE, RUN, HEALTHY = "pumps 泵.csv", "my runs/ż", "zdrów 健康"
TRAIN = "train", "--data", TABLE, "--id-column", "id", "--effort", "quick", "--json"


@contextmanager
def started(*words: str) -> Iterator[subprocess.Popen[bytes]]:
    """The command, which is killed at the end of the block."""
    with Path("messages.txt").open("wb") as messages:
        command = [sys.executable, str(ROOT / "run.py"), *words]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages)
    try:
        yield child
    finally:
        if not child.stdout.closed:
            child.kill()
            child.communicate()


def ladder(*words: str) -> str:
    with started(*words) as child:
        output = child.communicate()[0]
    if child.returncode:
        sys.exit(f"FAILED: ladder {' '.join(words)}\n{messages()}")
    return output.decode()


def messages() -> str:
    return Path("messages.txt").read_text("utf-8", "replace")


def rows_of(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def check(claim: str, holds: object) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}\n{messages()}")
    print(f"ok: {claim}", flush=True)


def go_through() -> None:
    table = (ROOT / "data/sample_train.csv").read_text("utf-8").replace("healthy", HEALTHY)
    Path(TABLE).write_text(table, "utf-8")
    straight = json.loads(ladder(*TRAIN, "--run-dir", RUN))
    check("train estimates an error below 20%", straight["estimated_error_percent"] < 20)

    predictions = ladder("predict", RUN, str(ROOT / "data/sample_new.csv"))
    check("predict prints UTF-8", len(rows_of(predictions)) == 20 and HEALTHY in predictions)

    ladder("suggest", RUN, "-n", "5", "-o", "next.xlsx")
    check("suggest writes a workbook", Path("next.xlsx").read_bytes().startswith(b"PK"))

    ladder("fill", RUN, "-o", "filled.csv")
    labels = [row["label"] for row in rows_of(Path("filled.csv").read_text("utf-8"))]
    check("fill labels every row", len(labels) == 800 and all(labels) and HEALTHY in labels)

    with started(*TRAIN, "--run-dir", "killed", "--checkpoint-every", "5") as child:
        while child.poll() is None and not any(Path("killed").glob("checkpoints/iteration-*.h5")):
            time.sleep(0.01)
    check("a run is killed before its end", not Path("killed/model.h5").exists())
    resumed = json.loads(ladder("resume", "killed", "--json"))
    same = resumed["parameters_sha256"] == straight["parameters_sha256"]
    check("resume goes on from a checkpoint to the same bits", same and "Resuming" in messages())

    if not importlib.util.find_spec("uvicorn"):
        print("skipped: label needs the extra `page`")
        return
    with started("label", "--data", TABLE, "--port", "0", "--no-browser", "--json") as child:
        url = json.loads(child.stdout.readline() or sys.exit(messages()))["url"]
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        with fetch(url, timeout=60) as page, fetch(f"{url}app.js", timeout=60) as script:
            types = [each.headers.get_content_type() for each in (page, script)]
        check("label serves its page", types == ["text/html", "text/javascript"])
        with fetch(f"{url}api/state", b"{}", timeout=60) as state:
            check("the page knows the table's labels", json.load(state)["labelled"] == 40)


if __name__ == "__main__":
    print(f"{platform.platform()}, Python {platform.python_version()}, JAX {version('jax')}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        go_through()
