"""Determinism, a setting of the whole process."""

import os


def make_deterministic() -> None:
    """Make a GPU repeat its results bit for bit. Call this before anything else uses JAX."""
    flag, flags = "--xla_gpu_deterministic_ops=true", os.environ.get("XLA_FLAGS", "")
    if flag not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {flag}".strip()
