"""The versions that a run records."""

import functools
import platform
from importlib import metadata

from ladder.base import VERSION


@functools.cache
def library_versions() -> dict[str, str]:
    own = {"ladder": VERSION, "python": platform.python_version()}
    return own | {
        name: metadata.version(name) for name in ("jax", "jaxlib", "optax", "numpy", "h5py")
    }
