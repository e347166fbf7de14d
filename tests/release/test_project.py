"""The pins and the import contracts, which no other test would miss."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT, finish, start_python


def test_each_dependency_is_pinned_within_its_range_and_to_no_host():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert not any("://" in line for line in lines)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    pinned_extras = [
        line for name in extras.keys() - {"cuda", "benchmark"} for line in extras[name]
    ]
    for wanted in map(Requirement, project["dependencies"] + pinned_extras):
        if (name := canonicalize_name(wanted.name)) != project["name"]:
            versions = [str(pin.specifier).removeprefix("==") for pin in pins if pin.name == name]
            assert versions, f"{name} has no pin. Run `make constraints ONLY={name}`."
            assert all(map(wanted.specifier.contains, versions)), name


def test_the_framework_imports_nothing_above_it_and_no_contract_has_an_exception():
    assert "ignore" not in (ROOT / ".importlinter").read_text()
    program = "import sys, ladder.extensions; print(*sys.modules)"
    imported = set(finish(start_python("-c", program))[0].split())
    assert "ladder.training" in imported and not imported & {"ladder.migrations", "ladder.automl"}
