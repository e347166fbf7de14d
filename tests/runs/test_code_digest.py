import runpy
import sys

import pytest

from ladder.runs._code_digest import code_digest
from tests.support import finish, start_python

PLUGIN = '''
import dataclasses, functools, logging
import jax, numpy as np, optax
import helper
from ladder.model import Block

TABLE = {"a": np.arange(3), "names": {"x", "y", "z"}}
schedule = optax.linear_schedule(0, 1, 10)
block = Block(lambda key, shape: np.ones(1), lambda w, h: w * h)
log, info = logging.getLogger("mine"), 20

@jax.jit
def jitted(x, gain=11):
    return gain * x

class Base:
    @property
    def size(self):
        return 12

@dataclasses.dataclass(frozen=True)
class Mine(Base):
    """A docstring."""
    weight: float = 13.0

    def __call__(self, x):
        """Another docstring."""
        import late
        log.info(block)
        return [jitted(each) + 14 for each in x], TABLE, schedule, helper.shift(x), late.VALUE, Mine

def unused():
    return 15

built = functools.partial(Mine, weight=16)
'''
FILES = {
    "plugin.py": PLUGIN,
    "helper.py": "OFFSET = 17\nOTHER = 18\ndef shift(x): return x + OFFSET",
    "late.py": "VALUE = 19",
}


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Runs the plugin afresh, with one change to its files, and returns its names."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("helper", "late"):
            sys.modules.pop(name, None)

    def load(old="", new=""):
        assert old in "".join(FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        forget()
        return runpy.run_path(str(tmp_path / "plugin.py"), run_name="plugin")

    yield load
    forget()


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        *((str(number), "99", True) for number in (11, 12, 13, 14, 16, 17, 19)),
        ("arange(3)", "arange(1, 4)", True),
        ('"z"', '"w"', True),
        ("0, 1, 10", "0, 1, 20", True),
        ("w * h", "w + h", True),
        ("15", "99", False),
        ("18", "99", False),
        ('"mine"), 20', '"mine"), 99', False),
        ("docstring.", "remark.", False),
        ("        import late", "\n        # A remark.\n        import late", False),
    ],
)
def test_a_change_counts_if_the_code_can_reach_it(loaded, old, new, counts):
    before = code_digest(loaded()["built"])
    assert (code_digest(loaded(old, new)["built"]) != before) == counts


def test_the_digest_is_the_same_after_use_and_in_another_process(loaded, tmp_path):
    names = loaded()
    names["jitted"](1.0)
    names["block"].output_shape((2,))
    program = (
        f"import runpy, sys; sys.path.append({str(tmp_path)!r})\n"
        "from ladder.runs._code_digest import code_digest\n"
        "print(code_digest(runpy.run_module('plugin')['built']))"
    )
    elsewhere = finish(start_python("-c", program, PYTHONHASHSEED="7"))[0]
    assert code_digest(names["built"]) == elsewhere.strip()
