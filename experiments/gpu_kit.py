"""Gathers what `make check-gpu` needs on a machine that has JAX but no network, in `gpu-kit/`.

    python experiments/gpu_kit.py [--mnist FOLDER_OF_IDX_FILES] [--python 3.12]

That is MNIST, and whatever `pyproject.toml` requires that `gpu_machine.txt` does not list in a
fitting version. Packages come in the versions installed here, for x86-64 Linux.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
KIT = ROOT / "gpu-kit"
PACKAGES = KIT / "packages.tar.xz"
MAX_BYTES = 64 << 20
EXTRAS = ("images", "onnx", "page", "pretrained", "sound", "tensorboard")
TEST_TOOLS = ("equinox", "hypothesis", "pandas", "pytest", "pytest-xdist")
PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(17, 35)] + ["manylinux2014_x86_64"]


def required() -> list[Requirement]:
    """Return what `pyproject.toml` requires of the packages that the checks import."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    product = _applying([*project["dependencies"], *(line for x in EXTRAS for line in extras[x])])
    tools = [each for each in _applying(extras["test"]) if each.name in TEST_TOOLS]
    return [each for each in product + tools if each.name != project["name"]]


def on_the_machine() -> dict[str, str | None]:
    """Return each package of the machine with its version, or None where that is not known."""
    lines = Path(__file__).with_name("gpu_machine.txt").read_text().splitlines()
    entries = (line.partition("==") for line in lines if line and not line.startswith("#"))
    return {canonicalize_name(name): version or None for name, _, version in entries}


def to_bring() -> set[str]:
    """Return what the machine may not have in a fitting version, and what that requires in turn."""
    machine, wanted, bringing = on_the_machine(), required(), set()
    while wanted:
        name = canonicalize_name((requirement := wanted.pop()).name)
        if name not in bringing and not _can_rely_on(machine, requirement):
            bringing.add(name)
            wanted += _applying(metadata.requires(name) or ())
    return bringing


def unmet(site: str) -> list[str]:
    """Return what the checks, or the kit's packages in `site`, require and this Python lacks."""
    kit = metadata.distributions(path=[site])
    wanted = required() + _applying(line for each in kit for line in each.requires or ())
    faults = set()
    for requirement in wanted:
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            faults.add(requirement.name)
            continue
        if not requirement.specifier.contains(version, prereleases=True):
            faults.add(f"{requirement.name}{requirement.specifier} (there is {version})")
    return sorted(faults)


def _can_rely_on(machine: Mapping[str, str | None], requirement: Requirement) -> bool:
    if (name := canonicalize_name(requirement.name)) not in machine:
        return False
    if version := machine[name]:
        return requirement.specifier.contains(version, prereleases=True)
    # Compiled packages are too large to bring on a doubt. The check verifies them as it starts.
    is_compiled = "Root-Is-Purelib: false" in (metadata.distribution(name).read_text("WHEEL") or "")
    return is_compiled or not requirement.specifier


def _applying(lines: Iterable[str]) -> list[Requirement]:
    """Parse requirements, less those of extras and of other systems."""
    parsed = map(Requirement, lines)
    return [each for each in parsed if not each.marker or each.marker.evaluate({"extra": ""})]


def gather_packages(python: str) -> None:
    """Installed and then packed by xz, as the wheel of Polars alone would leave no room."""
    pinned = [f"{name}=={metadata.version(name)}" for name in sorted(to_bring())]
    elsewhere = [f"--python-version={python}", *(f"--platform={each}" for each in PLATFORMS)]
    install = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"
    with tempfile.TemporaryDirectory() as site:
        subprocess.run(
            [*install, "--only-binary=:all:", *elsewhere, "--target", site, *pinned], check=True
        )
        with tarfile.open(PACKAGES, "w:xz") as archive:
            archive.add(site, ".")


def gather_mnist(source: str | None) -> None:
    import h5py

    prepare = [sys.executable, ROOT / "run.py", "data", "prepare", "mnist"]
    prepare += ["--from", source] if source else []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(prepare, env=os.environ | {"LADDER_DATA_PATH": folder}, check=True)
        with h5py.File(f"{folder}/mnist.hdf5") as plain, h5py.File(KIT / "mnist.hdf5", "w") as kit:
            for name, rows in plain.items():
                chunks = (1000, *rows.shape[1:])
                kit.create_dataset(name, data=rows[()], compression="gzip", chunks=chunks)
            kit.attrs.update(plain.attrs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", metavar="FOLDER", help="the IDX files, if not to be downloaded")
    parser.add_argument("--python", default="3.12", metavar="VERSION", help="that of the machine")
    args = parser.parse_args()
    shutil.rmtree(KIT, ignore_errors=True)
    KIT.mkdir()
    gather_mnist(args.mnist)
    gather_packages(args.python)

    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    files = [*KIT.iterdir(), *(ROOT / name for name in tracked)]
    size = sum(path.stat().st_size for path in files if path.is_file())
    print(f"Take {KIT} along with the checkout. Together they hold {size / 2**20:.1f} MiB.")
    if size > MAX_BYTES:
        sys.exit(f"That is over {MAX_BYTES >> 20} MiB. Leave out an extra that no check uses.")


if __name__ == "__main__":
    main()
