import ast
import json
import shutil
import sys
import tarfile
import time
from functools import partial
from importlib import metadata

import pytest

from experiments import check_gpu, gpu_kit
from ladder.devices import has_nvidia_card
from tests.support import ROOT, finish, needs_signals, start_python


@pytest.mark.skipif(has_nvidia_card() or bool(shutil.which("nvidia-smi")), reason="there is a GPU")
def test_without_a_gpu_the_check_fails_and_says_so(tmp_path):
    script = ROOT / "experiments" / "check_gpu.py"
    _, err = finish(start_python(script, "--output", tmp_path / "gpu.json"), 1)
    assert "no NVIDIA GPU" in err and not list(tmp_path.iterdir())


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_whatever_the_product_imports_is_on_the_machine_or_in_the_kit():
    modules = {name for path in ROOT.glob("ladder/**/*.py") for name in imported_by(path)}
    homes, there = metadata.packages_distributions(), gpu_kit.on_the_machine() | gpu_kit.to_bring()
    assert "jax" in modules
    assert not [
        name
        for name in modules - sys.stdlib_module_names - {"ladder"}
        if there.isdisjoint(map(gpu_kit.canonicalize_name, homes.get(name, ())))
    ]


def test_the_kit_brings_what_its_packages_need_and_nothing_that_is_there(monkeypatch):
    monkeypatch.setattr(gpu_kit, "required", lambda: ["jax", "pytest"])
    monkeypatch.setattr(gpu_kit, "on_the_machine", lambda: {"jax", "packaging"})
    assert {"pytest", "pluggy"} <= gpu_kit.to_bring()
    assert not {"jax", "numpy", "packaging"} & gpu_kit.to_bring()


def test_a_stale_kit_is_found_before_any_part_runs(tmp_path, monkeypatch):
    tarfile.open(tmp_path / "packages.tar.xz", "w:xz").close()
    monkeypatch.setattr(check_gpu, "KIT", tmp_path)
    asking = check_gpu.MISSING.replace("required())", "[*required(), 'new-dependency'])")
    monkeypatch.setattr(check_gpu, "MISSING", asking)
    with pytest.raises(check_gpu.Failed, match="the kit has new-dependency;"):
        check_gpu.Machine(tmp_path, rehearsal=True).unpack_the_kit()


@needs_signals
def test_a_part_that_hangs_keeps_its_figures_and_leaves_the_next_its_time(tmp_path, monkeypatch):
    output = tmp_path / "gpu.json"

    def hanging(machine):
        yield {"early": 1}
        assert json.loads(output.read_text())["card"]["first"] == {"passed": False, "early": 1}
        machine.deadline -= 99  # Of its 100 seconds.
        # Its own child holds the pipe open, unless that is ended too.
        machine.run("-c", "import os, time; os.fork(); time.sleep(600)")

    def quick(machine):
        yield {"answer": machine.run("-c", "print(7)")}

    monkeypatch.setattr(check_gpu, "PARTS", {"first": (hanging, 0), "second": (quick, 100)})
    machine, record = check_gpu.Machine(tmp_path, rehearsal=True), partial(check_gpu.write, output)
    end = time.monotonic() + 200
    assert check_gpu.check(machine, ["first", "second"], end, partial(record, "card")) == ["first"]
    first, second = json.loads(output.read_text())["card"].values()
    assert (first["early"], first["reason"]) == (1, "it ran out of time")
    assert (second["passed"], second["answer"]) == (True, "7\n")
