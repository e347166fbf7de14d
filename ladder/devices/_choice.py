"""From a word such as `auto` or `gpu:1` to JAX devices, with no silent fall-back."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import jax

from ladder.base import BadInput, logger

Device: TypeAlias = Any  # JAX's class is not one that a type checker can follow.
DeviceChoice = str | Device | Sequence[Device] | None

_NVIDIA_FILES = ("/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg")
GPU_ADVICE = (
    'Install JAX\'s CUDA build with `pip install -U "jax[cuda13]"`, check that `nvidia-smi` '
    "works, and that neither JAX_PLATFORMS nor CUDA_VISIBLE_DEVICES hides the card. On Windows, "
    "that takes WSL 2."
)


def choose_devices(choice: DeviceChoice = None) -> tuple[Device, ...]:
    """Resolve `auto`, `cpu`, `gpu`, `gpu:N`, `cudaN`, `all`, or JAX devices themselves.

    None reads the variable `DEVICE`, and means `auto` if that is unset.
    """
    if choice is not None and not isinstance(choice, str):
        return tuple(choice) if isinstance(choice, Sequence) else (choice,)
    word = choice or os.environ.get("DEVICE") or "auto"
    origin = f"`device={word}`" if choice else f"DEVICE={word}"
    named = re.fullmatch(r"(cpu|gpu|cuda)(?::?(\d+))?|auto|all", word.strip().lower())
    if not named:
        raise BadInput(f"{origin} names no device. Use auto, cpu, gpu, gpu:N, cudaN or all.")
    default = default_devices()
    if not named[1]:
        if default[0].platform == "cpu" and os.environ.get("JAX_PLATFORMS") != "cpu":
            _warn_of_unused_card()
        return tuple(default if named[0] == "all" or jax.process_count() > 1 else default[:1])

    platform = "cpu" if named[1] == "cpu" else "gpu"
    available = devices_of(platform)
    if not available and platform == "gpu":
        raise BadInput(f"{origin}: JAX finds no GPU. {GPU_ADVICE} Or train with `device=cpu`.")
    if not available:
        raise BadInput(f"{origin}: JAX_PLATFORMS leaves out the CPU. Unset it, or add cpu to it.")
    if jax.process_count() > 1:
        if named[2]:
            raise BadInput(f"{origin}: processes that train together need auto, cpu, gpu or all.")
        return tuple(available)
    number = int(named[2] or 0)
    if number >= len(available):
        raise BadInput(f"{origin}: JAX finds only {', '.join(map(device_name, available))}.")
    return (available[number],)


def default_devices() -> list[Device]:
    """The devices of JAX's preferred back end."""
    # JAX would reserve three quarters of a card, and leave none to a second worker of `n_jobs`.
    if not {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"} & os.environ.keys():
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        return jax.devices()
    except (RuntimeError, AssertionError) as error:
        if platforms := os.environ.get("JAX_PLATFORMS"):
            cause = f"JAX_PLATFORMS={platforms} names a back end that JAX cannot start. Unset it."
        else:
            cause = f"JAX cannot start its back end. {GPU_ADVICE} Or set JAX_PLATFORMS=cpu."
        raise BadInput(f"{cause} {error}".strip()) from error


def devices_of(platform: str) -> list[Device]:
    """Return JAX's devices of a platform such as `gpu`, or an empty list if it has none."""
    try:
        return jax.devices(platform)
    except RuntimeError:
        return []


def has_nvidia_card() -> bool:
    """Return whether an NVIDIA driver's files exist, whether or not JAX can use the card."""
    return any(Path(name).exists() for name in _NVIDIA_FILES)


def device_name(device: Device) -> str:
    """Return a device's platform and number, such as `gpu:0`."""
    return f"{device.platform}:{device.id}"


@functools.cache
def _warn_of_unused_card() -> None:
    if has_nvidia_card():
        logger.warning(
            "THIS RUN IS ON THE CPU. The machine seems to have an NVIDIA card, but JAX cannot use "
            f"it. {GPU_ADVICE} Choose `device=cpu` to silence this."
        )
