"""Gathers what `make check-gpu` needs on a machine that has JAX but no network, in `gpu-kit/`.

python experiments/gpu_kit.py [--mnist FOLDER_OF_IDX_FILES]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
KIT = ROOT / "gpu-kit"
MAX_BYTES = 56 << 20  # With the checkout, under 64 MiB.

#: Small packages in pure Python, by the module that shows that a machine has them already.
WHEELS = {
    "absl": "absl-py",
    "charset_normalizer": "charset-normalizer",
    "dateutil": "python-dateutil",
    "equinox": "equinox",
    "execnet": "execnet",
    "et_xmlfile": "et-xmlfile",
    "iniconfig": "iniconfig",
    "jaxtyping": "jaxtyping",
    "openpyxl": "openpyxl",
    "optax": "optax",
    "packaging": "packaging",
    "pluggy": "pluggy",
    "pygments": "pygments",
    "pytest": "pytest",
    "six": "six",
    "tensorboardX": "tensorboardX",
    "tomli_w": "tomli-w",
    "tqdm": "tqdm",
    "typing_extensions": "typing-extensions",
    "wadler_lindig": "wadler-lindig",
    "xdist": "pytest-xdist",
}


def main() -> None:
    import h5py

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", metavar="FOLDER", help="the IDX files, if not to be downloaded")
    args = parser.parse_args()
    anywhere = "--only-binary=:all:", "--platform=any", "--python-version=3.11", "--no-deps"
    download = sys.executable, "-m", "pip", "download", "--quiet", *anywhere
    subprocess.run([*download, "--dest", KIT / "wheels", *WHEELS.values()], check=True)

    prepare = [sys.executable, ROOT / "run.py", "data", "prepare", "mnist"]
    prepare += ["--from", args.mnist] if args.mnist else []
    subprocess.run(prepare, env=os.environ | {"LADDER_DATA_PATH": str(KIT)}, check=True)
    plain, packed = KIT / "mnist.hdf5", KIT / "packed.hdf5"
    with h5py.File(plain) as source, h5py.File(packed, "w") as target:
        for name, rows in source.items():
            target.create_dataset(name, data=rows[()], compression="gzip")
        target.attrs.update(source.attrs)
    packed.replace(plain)

    size = sum(path.stat().st_size for path in KIT.rglob("*"))
    print(f"{KIT} holds {size / 2**20:.0f} MiB. Take it along with the checkout.")
    if size > MAX_BYTES:
        sys.exit("That is more than it should be. Delete the folder, and gather it again.")


if __name__ == "__main__":
    main()
