"""Several processes, on one host or many, that train one model together."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ladder.base import BadInput, logger

_HEARTBEAT_SECONDS = 30


def join_processes(coordinator: str, num_processes: int, rank: int) -> None:
    """Join the other processes of a run. Call this before anything else uses JAX.

    Processes on one host that see the same GPUs divide them equally.

    Args:
        coordinator: `host:port` of the process of rank 0, which listens on that address alone.
        num_processes: How many processes take part.
        rank: This one's number, from 0.

    Raises:
        BadInput: If the address or the rank is malformed, or the system is Windows.
    """
    host, _, port = coordinator.rpartition(":")
    if not host or not port.isdecimal():
        raise BadInput(f"The coordinator must be given as HOST:PORT, not {coordinator!r}.")
    if not 0 <= rank < num_processes:
        raise BadInput(f"With {num_processes} processes, the rank is 0 to {num_processes - 1}.")
    if sys.platform == "win32":
        raise BadInput("JAX joins no processes on Windows. Leave `coordinator` out, or use WSL 2.")
    # JAX's own service would swallow SIGTERM before the main loop saw it.
    jax.config.update("jax_enable_preemption_service", False)
    if num_processes > 1:
        # Only rank 0 fills the cache, and its loaded step can deadlock with a freshly compiled one.
        jax.config.update("jax_enable_compilation_cache", False)
    jax.distributed.initialize(
        coordinator_address=coordinator,
        coordinator_bind_address=coordinator,
        num_processes=num_processes,
        process_id=rank,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
        shutdown_timeout_seconds=_HEARTBEAT_SECONDS,
    )
    _take_a_share_of_the_gpus(num_processes, rank)
    with _output_as_messages():  # The first exchange between CPUs announces itself.
        from_every_process(rank)


@contextmanager
def _output_as_messages() -> Iterator[None]:
    """Send what native code prints to standard error, where it cannot corrupt a result."""
    sys.stdout.flush()
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(output, 1)
        os.close(output)


def is_primary() -> bool:
    """Whether this process is the one that writes files. A lone process is."""
    return jax.process_index() == 0


def from_every_process(*numbers: int) -> np.ndarray:
    """Gather `numbers` from all processes, a row for each. All must call this at the same point."""
    row = np.array(numbers, np.int32)
    if jax.process_count() == 1:
        return row[None]
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(row)


def _take_a_share_of_the_gpus(num_processes: int, rank: int) -> None:
    """Divide the GPUs among the processes that see them, so that none claims all the memory."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = len(list(Path("/dev").glob("nvidia[0-9]*")) if visible is None else visible.split(","))
    host_and_cards, wait = f"{socket.gethostname()} {visible}", 1000 * _HEARTBEAT_SECONDS
    try:  # Nothing public lets processes talk before their devices have started.
        from jax._src.distributed import global_state

        board: Any = global_state.client
        post, read = board.key_value_set, board.blocking_key_value_get
    except (ImportError, AttributeError):
        logger.warning("This JAX cannot divide a host's GPUs. Set CUDA_VISIBLE_DEVICES to do so.")
        return
    post(f"ladder/cards/{rank}", host_and_cards)
    seen = [read(f"ladder/cards/{n}", wait) for n in range(num_processes)]
    share = share_of_cards(cards, seen[:rank].count(host_and_cards), seen.count(host_and_cards))
    if share and jax.config.values["jax_cuda_visible_devices"] == "all":
        jax.config.update("jax_cuda_visible_devices", ",".join(map(str, share)))


def share_of_cards(cards: int, place: int, sharers: int) -> range | None:
    """Return the GPU numbers of the process at `place`, or None if there is nothing to divide.

    The shares are equal, since every process must have the same number of devices.
    """
    per_process = cards // sharers
    return (
        range(place * per_process, (place + 1) * per_process)
        if per_process and sharers > 1
        else None
    )
