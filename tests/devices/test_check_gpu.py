import ast
import json
import os
import shutil
import sys
import tarfile
import time
from functools import partial
from importlib import metadata

import pytest
from packaging.requirements import Requirement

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
    homes = metadata.packages_distributions()
    there = gpu_kit.on_the_machine().keys() | gpu_kit.to_bring()
    assert "jax" in modules
    assert not [
        name
        for name in modules - sys.stdlib_module_names - {"ladder"}
        if there.isdisjoint(map(gpu_kit.canonicalize_name, homes.get(name, ())))
    ]


def test_the_kit_brings_what_its_packages_need_and_nothing_that_is_there(monkeypatch):
    monkeypatch.setattr(gpu_kit, "required", lambda: [Requirement("jax"), Requirement("pytest")])
    monkeypatch.setattr(gpu_kit, "on_the_machine", lambda: {"jax": None, "packaging": "99"})
    assert {"pytest", "pluggy"} <= gpu_kit.to_bring()
    assert not {"jax", "numpy", "packaging"} & gpu_kit.to_bring()


@pytest.mark.parametrize(("version", "is_brought"), [("3.20", True), (None, True), ("99", False)])
def test_the_kit_brings_a_package_that_may_be_too_old_there(monkeypatch, version, is_brought):
    machine = gpu_kit.on_the_machine() | {"filelock": version}
    monkeypatch.setattr(gpu_kit, "on_the_machine", lambda: machine)
    assert ("filelock" in gpu_kit.to_bring()) == is_brought


def pretend_installed(site, name, version, *more_metadata):
    (folder := site / f"{name}-{version}.dist-info").mkdir(parents=True)
    lines = "Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *more_metadata
    (folder / "METADATA").write_text("\n".join(lines))
    return folder


def test_a_missing_or_old_package_is_found_before_any_part_runs(tmp_path, monkeypatch):
    pretend_installed(tmp_path / "packed", "filelock", "3.20", "Requires-Dist: new-dependency")
    with tarfile.open(tmp_path / "packages.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / "packed", ".")
    monkeypatch.setattr(check_gpu, "KIT", tmp_path)
    with pytest.raises(check_gpu.Failed, match=r"has filelock>=.*there is 3.20\), new-dependency"):
        check_gpu.Machine(tmp_path, rehearsal=True).unpack_the_kit()


@needs_signals
def test_a_broken_pytest_plugin_of_the_machine_is_not_loaded(tmp_path, monkeypatch):
    plugin = pretend_installed(tmp_path / "site", "broken", "1")
    (plugin / "entry_points.txt").write_text("[pytest11]\nbroken = no_such_module\n")
    (tmp_path / "test_one.py").write_text("def test_one(worker_id):\n    assert worker_id == 'gw0'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    (counts,) = check_gpu.tests(
        check_gpu.Machine(tmp_path, rehearsal=True), tmp_path / "test_one.py"
    )
    assert counts == {"tests": 1, "failures": 0, "errors": 0, "skipped": 0}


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
