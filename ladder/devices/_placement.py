"""Where a run's arrays live: copied to every chosen device, with batches split among them."""

from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ladder.devices._choice import DeviceChoice, choose_devices, device_name

# On a CPU a resident data set may be a second copy in the same memory.
_CPU_RESIDENT_BYTES = 1 << 29


class Placement:
    def __init__(self, choice: DeviceChoice = None) -> None:
        self.devices = choose_devices(choice)
        self.local = next(d for d in self.devices if d.process_index == jax.process_index())
        self._mesh = Mesh(np.array(self.devices), ("rows",))
        self.everywhere: jax.sharding.Sharding = (
            NamedSharding(self._mesh, PartitionSpec())
            if len(self.devices) > 1
            else jax.device_put(0, self.local).sharding  # Its class differs between versions.
        )

    def put(self, tree: Any) -> Any:
        """Copy a pytree to every device. All processes must pass the same values."""
        if self.everywhere.is_fully_addressable:
            return jax.device_put(tree, self.everywhere)

        def put_leaf(leaf: Any) -> jax.Array:
            whole = local_copy(leaf) if isinstance(leaf, jax.Array) else np.asarray(leaf)
            return jax.make_array_from_callback(whole.shape, self.everywhere, lambda _: whole)

        return jax.tree.map(put_leaf, tree)

    def split_rows(self, batch: Any) -> Any:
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


def local_copy(tree: Any) -> Any:
    """One device's copy of replicated arrays, which a single process can compute with."""
    return jax.tree.map(
        lambda x: x.addressable_data(0) if len(x.sharding.device_set) > 1 else x, tree
    )


def where_is(tree: Any) -> str:
    """The devices that really hold a pytree's arrays, such as `gpu:0` or `cpu:0,cpu:1`."""
    holders = {device for leaf in jax.tree.leaves(tree) for device in leaf.sharding.device_set}
    return ",".join(device_name(device) for device in sorted(holders, key=lambda d: d.id))
