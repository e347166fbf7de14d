"""Where a run's arrays live: copied to every chosen device, with batches split among them."""

import itertools
from collections.abc import Iterator, Mapping

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ladder.base import BatchTree, Leaf, PyTree
from ladder.devices._choice import Device, DeviceChoice, choose_devices, device_name

# On a CPU a resident data set may be a second copy in the same memory.
_CPU_RESIDENT_BYTES = 1 << 29
_RESULTS_IN_FLIGHT = 32


class Placement:
    """Places arrays on the chosen devices: replicated on all, or split among them by row."""

    def __init__(self, choice: DeviceChoice = None) -> None:
        self.devices = choose_devices(choice)
        self.local = local_device(self.devices)
        self._mesh = Mesh(np.array(self.devices), ("rows",))
        self.everywhere: jax.sharding.Sharding = (
            NamedSharding(self._mesh, PartitionSpec())
            if len(self.devices) > 1
            else jax.device_put(0, self.local).sharding  # Its class differs between versions.
        )

    @property
    def branches_freely(self) -> bool:
        """Whether a compiled branch is cheap. An accelerator must wait for the host at each.

        An accelerator waits for the host at each.
        """
        return self.local.platform == "cpu"

    def put(self, tree: PyTree) -> PyTree:
        """Copy a pytree to every device. All processes must pass the same values."""
        if self.everywhere.is_fully_addressable:
            return jax.device_put(tree, self.everywhere)

        def put_leaf(leaf: Leaf) -> jax.Array:
            whole = local_copy(leaf) if isinstance(leaf, jax.Array) else np.asarray(leaf)
            return jax.make_array_from_callback(whole.shape, self.everywhere, lambda _: whole)

        return jax.tree.map(put_leaf, tree)

    def keep(self, arrays: Mapping[str, np.ndarray]) -> dict[str, jax.Array]:
        """Put a data set on every device."""
        return self.put(dict(arrays))

    def split_rows(self, batch: BatchTree) -> BatchTree:
        """Inside a jitted function, split each array whose rows divide evenly among the devices."""
        if len(self.devices) == 1:
            return batch
        by_rows = NamedSharding(self._mesh, PartitionSpec("rows"))

        def split(x: jax.Array) -> jax.Array:
            even = x.ndim and len(x) % len(self.devices) == 0
            return jax.lax.with_sharding_constraint(x, by_rows) if even else x

        return jax.tree.map(split, batch)

    def room_for_data(self) -> int:
        """How many bytes of data set may stay on each device."""
        limit = (self.local.memory_stats() or {}).get("bytes_limit")
        return limit // 4 if limit else _CPU_RESIDENT_BYTES


def local_copy(tree: PyTree) -> PyTree:
    """One device's copy of replicated arrays, which a single process can compute with."""
    return jax.tree.map(
        lambda x: x.addressable_data(0) if len(x.sharding.device_set) > 1 else x, tree
    )


def where_is(tree: PyTree) -> str:
    """The devices that really hold a pytree's arrays, such as `gpu:0` or `cpu:0,cpu:1`."""
    holders = {device for leaf in jax.tree.leaves(tree) for device in leaf.sharding.device_set}
    return ",".join(device_name(device) for device in sorted(holders, key=lambda d: d.id))


def local_device(choice: DeviceChoice) -> Device:
    """The first of the chosen devices that this process drives."""
    return next(d for d in choose_devices(choice) if d.process_index == jax.process_index())


def fetched(results: Iterator[PyTree]) -> Iterator[PyTree]:
    """Copy results to the host several at a time, which bounds the batches in flight."""
    while chunk := list(itertools.islice(results, _RESULTS_IN_FLIGHT)):
        yield from jax.device_get(chunk)
