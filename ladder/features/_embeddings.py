"""A column as a pretrained network sees it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ladder.base import BadInput
from ladder.devices import cache_root
from ladder.features._contents import Content
from ladder.pretrained import Network, NetworkFiles, PretrainedNetworks, network_from

#: The name of a network that came from a folder, whose path a model must not hold.
FROM_A_FOLDER = "a network from a folder"


@dataclass(frozen=True, eq=False)
class Embedding(Content):
    """It knows its network by the digest of the files, and takes no other.

    Attributes:
        packed: Those files, if the model is to hold them.
    """

    kind = "embedding"
    name: str
    revision: str | None
    sha256: str
    packed: dict[str, np.ndarray] | None = None
    device: str | None = field(default=None, compare=False)
    opened: Network | None = field(default=None, compare=False)

    @classmethod
    def by(cls, column: str, network: Network) -> Self:
        files = network.files
        if files.revision is None:  # This machine remembers the folder, by the digest.
            with suppress(OSError):
                _note_of(files.sha256).write_text(files.name, "utf-8")
        name = files.name if files.revision else FROM_A_FOLDER
        return cls(column, network.reads, name, files.revision, files.sha256, opened=network)

    @cached_property
    def network(self) -> Network:
        if self.opened:
            return self.opened
        if self.packed:
            contents = {file: data.tobytes() for file, data in self.packed.items()}
            return network_from(NetworkFiles(self.name, self.revision, contents), self.device)
        name = self.name
        if name == FROM_A_FOLDER:
            try:
                name = _note_of(self.sha256).read_text("utf-8")
            except OSError:
                raise BadInput(
                    f"The model needs {name}, whose files have the hash {self.sha256[:16]}. Give "
                    "`pretrained` a copy, or train with `pack_weights`."
                ) from None
        return self._checked(network_from(NetworkFiles.fetch(name, self.revision), self.device))

    def vectors(self, cells: Sequence[str]) -> np.ndarray:
        return self.network.embed(cells)

    def key(self, cell: str) -> bytes:
        return self.network.key(cell) if cell else b""

    def placed(self, device: str | None, copies: PretrainedNetworks) -> Self:
        """On that device, and with whichever of some networks reads its kind of column."""
        own = next((self._checked(each) for each in copies.named if each.reads == self.reads), None)
        return replace(self, device=device, opened=own)

    def with_files(self) -> Self:
        contents = self.network.files.contents
        return replace(self, packed={k: np.frombuffer(v, np.uint8) for k, v in contents.items()})

    def _checked(self, network: Network) -> Network:
        if network.files.sha256 != self.sha256:
            revision = f" at revision {self.revision}" if self.revision else ""
            raise BadInput(
                f"The model needs {self.name}{revision}, whose files have the hash "
                f"{self.sha256[:16]}, but those of {network.files.name} have "
                f"{network.files.sha256[:16]}. Give `pretrained` a copy of the right one."
            )
        return network


def _note_of(sha256: str) -> Path:
    return cache_root() / f"{sha256}.folder"
