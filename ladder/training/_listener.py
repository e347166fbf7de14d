"""What the main loop asks of an extension. Users subclass `Extension`, which knows the loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from ladder.base import SavedState, StateDict


class Listener(ABC):
    #: Extensions that print or save what the others did set this, to be called after them.
    runs_last: ClassVar[bool] = False

    def state_dict(self) -> StateDict:
        """What a checkpoint keeps: numbers, strings and arrays, in dicts, lists and tuples."""
        return {}

    def load_state_dict(self, state: SavedState) -> None:  # noqa: B027
        """Take back what `state_dict` gave."""

    @abstractmethod
    def _handlers(self) -> Mapping[str, Callable[..., Any]]:
        """The callbacks that do anything, by name. Each takes the loop first."""

    @abstractmethod
    def _may_have_acted_after(self, iteration: int) -> bool:
        """Whether a batch callback may have changed the state during the steps after this one."""
