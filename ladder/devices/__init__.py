"""Choice of device, precision, several processes and the compilation cache."""

from ladder.devices._processes import is_primary, join_processes
from ladder.devices._startup import make_deterministic

__all__ = ["is_primary", "join_processes", "make_deterministic"]
