"""Versioned, checksummed files that a kill never leaves half written, and locks on folders."""

from ladder.storage._checkpoint_upgrade import upgraded_checkpoint
from ladder.storage._container import Damaged, Format, decode, encode, load, save
from ladder.storage._files import (
    InUse,
    check_not_in_use,
    discard,
    locked_folder,
    make_writable_folder,
    replacing,
    write_file,
)
from ladder.storage._outputs import check_output
from ladder.storage._versions import library_versions

__all__ = ["Damaged", "Format", "load", "locked_folder", "save", "write_file"]
