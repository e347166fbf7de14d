import ast
import json
import runpy

import pytest

from tests.release.surface import exported
from tests.support import KILLED, ROOT, finish, start_python, wait_for

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("lstm_language_model", 0.6),
        ("conv1d_classifier", 0.05),
        ("equinox_model", 0.15),
        ("custom_extension", 0.15),
        ("custom_ladder", 0.35),
        ("custom_method", 0.12),
        ("equinox_fixmatch", 0.12),
        ("flax_fixmatch", 0.12),
        ("custom_block", 0.2),
    ],
)
def test_the_example_learns(name, limit, tmp_path, monkeypatch, capsys):
    if name.startswith("flax"):
        pytest.importorskip("flax", reason="needs the benchmark extra")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < limit


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_example_imports_public_names_alone(path):
    public = {name for name, _ in exported()}
    imports = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    ours = {f"{n.module}.{a.name}" for n in imports if "ladder" in n.module for a in n.names}
    assert ours and ours <= public


def test_the_smallest_program_carries_on_after_a_kill(tmp_path, monkeypatch):
    program = EXAMPLES / "linear_regression.py"
    monkeypatch.chdir(tmp_path)
    straight = finish(start_python(program))[0].splitlines()
    assert json.loads(straight[-1]) == pytest.approx(range(8), abs=0.01)
    (tmp_path / "runs").rename("straight")

    child = start_python(program)
    wait_for(lambda: list(tmp_path.glob("runs/mine/iteration-00000[1-9]*.h5")), child)
    child.kill()
    finish(child, KILLED)
    resumed = finish(start_python(program))[0].splitlines()
    assert 1 < len(resumed) < len(straight)
    assert resumed == straight[-len(resumed) :]


def test_a_plugin_is_named_each_time_and_never_imported_from_a_file(ladder):
    plugin = "--plugin", EXAMPLES / "custom_ladder.py"
    model = "--encoder-layers", "meanpool:2-10", "--decoder-spec", "0-0-gated"
    rest = "--dataset", "digits", "--denoising-cost-x", "0,0,1", "--num-epochs", 1
    result = ladder.json("train", *plugin, *model, *rest, "--run-dir", "run")
    assert "needs --plugin" in finish(start_python("-m", "ladder", "evaluate", "run"), 2)[1]
    assert ladder.json("evaluate", "run", *plugin)["error_percent"] == result["test_error_percent"]
