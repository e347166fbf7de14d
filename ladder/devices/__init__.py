"""Choice of device, precision, several processes and the compilation cache."""

from ladder.devices._cache import cache_root, use_compilation_cache
from ladder.devices._choice import (
    GPU_ADVICE,
    Device,
    DeviceChoice,
    choose_devices,
    device_name,
    devices_of,
    has_nvidia_card,
)
from ladder.devices._determinism import make_deterministic
from ladder.devices._placement import Placement, fetched, local_copy, local_device, where_is
from ladder.devices._precision import cast_floats, check_precision
from ladder.devices._processes import from_every_process, is_primary, join_processes

__all__ = [
    "from_every_process",
    "is_primary",
    "join_processes",
    "make_deterministic",
    "use_compilation_cache",
]
