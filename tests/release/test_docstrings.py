"""Every public name is described, and the examples in the descriptions are true."""

import doctest
import inspect
import re

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from tests.release.surface import MODULES, exported, is_ours
from tests.support import ROOT

PUBLIC = {name.rpartition(".")[2]: value for name, value in exported()}


def test_every_public_name_and_method_has_a_docstring():
    bare = [name for name, value in PUBLIC.items() if not value.__doc__]
    for name, cls in PUBLIC.items():
        for base in filter(is_ours, getattr(cls, "__mro__", ())):
            for member, value in vars(base).items():
                ours = inspect.isfunction(value) or isinstance(value, property | classmethod)
                if ours and not member.startswith("_") and not inspect.getdoc(getattr(cls, member)):
                    bare.append(f"{name}.{member}")
    assert not bare


def test_the_reference_page_has_every_public_module():
    page = (ROOT / "docs/reference/python.md").read_text("utf-8")
    assert re.findall(r"^::: ladder(.*)", page, re.M) == list(MODULES)


@pytest.mark.parametrize("name", [k for k, v in PUBLIC.items() if ">>>" in (v.__doc__ or "")])
def test_the_example_in_the_docstring(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = PUBLIC | {"jax": jax, "jnp": jnp, "np": np, "optax": optax}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
