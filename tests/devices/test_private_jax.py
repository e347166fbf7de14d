"""A new JAX may move any private or experimental name. That must not stop `import ladder`."""

import ast
import sys

from ladder.devices import _cache, _processes
from tests.support import ROOT


def test_no_module_imports_one_at_its_top():
    imported = [
        f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
        for path in ROOT.glob("ladder/**/*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert "jax.numpy" in imported
    assert not [name for name in imported if name.startswith(("jax._", "jax.experimental"))]


def test_what_uses_one_does_without_it(monkeypatch, tmp_path, capsys):
    for name in ("compilation_cache", "distributed"):
        monkeypatch.setitem(sys.modules, f"jax._src.{name}", None)
    (entry := tmp_path / "step-cache").write_bytes(b"not judged")
    _cache._remove_torn_entries(tmp_path)
    _processes._take_a_share_of_the_gpus(2, 0)
    assert entry.exists() and "CUDA_VISIBLE_DEVICES" in capsys.readouterr().err
