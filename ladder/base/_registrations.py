"""What users' code has registered under a name, so that a run can know the code that it uses."""

import inspect
from typing import Any, NamedTuple


class Registration(NamedTuple):
    """A registered `value`, with the top-level name of the `package` that registered it."""

    value: Any
    package: str


#: By kind and name, such as `("method", "mine")`.
registrations: dict[tuple[str, str], Registration] = {}


def note_registration(kind: str, name: str, value: object) -> None:
    """Record what a `register_…` function, which must be the caller, has been given."""
    frame = inspect.currentframe()
    users = frame and frame.f_back and frame.f_back.f_back
    module = users.f_globals.get("__name__", "") if users else ""
    registrations[kind, name] = Registration(value, module.partition(".")[0])
