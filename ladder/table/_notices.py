"""Messages about a file that is read a part at a time."""

from collections.abc import Collection

from ladder.base import logger


class Notices:
    """Gives each message about a file once, however many parts the file has.

    Args:
        silent: Whether to give none, or the kinds of which to give none.
    """

    def __init__(self, *, silent: bool | Collection[str] = False) -> None:
        self._silent = silent
        self._given: dict[str, set[str]] = {}

    def is_new(self, kind: str, subject: str = "") -> bool:
        """Whether a message is due: not given yet, and among the first few of its kind."""
        if self._silent is True or kind in (self._silent or ()):
            return False
        subjects = self._given.setdefault(kind, set())
        if subject in subjects or len(subjects) >= 10:
            return False
        subjects.add(subject)
        return True

    def warn(self, kind: str, subject: str, message: str) -> None:
        if self.is_new(kind, subject):
            logger.warning("%s", message)

    def tell(self, message: str) -> None:
        if self.is_new(message):
            logger.info("%s", message)
