"""The versions that a run records."""

import functools
import platform
from importlib import metadata

from ladder.base import VERSION


@functools.cache
def library_versions() -> dict[str, str]:
    """Return the versions of ladder, Python and the main numerical libraries, by name."""
    versions = {"ladder": VERSION, "python": platform.python_version()}
    return versions | {
        name: metadata.version(name) for name in ("jax", "jaxlib", "optax", "numpy", "h5py")
    }
