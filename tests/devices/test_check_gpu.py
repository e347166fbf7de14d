import shutil

import pytest

from ladder.devices._choice import has_nvidia_card
from tests.support import ROOT, finish, start_python


@pytest.mark.skipif(has_nvidia_card() or bool(shutil.which("nvidia-smi")), reason="there is a GPU")
def test_without_a_gpu_the_check_fails_and_says_so(tmp_path):
    script = ROOT / "experiments" / "check_gpu.py"
    _, err = finish(start_python(script, "--output", tmp_path / "gpu.json"), 1)
    assert "no NVIDIA GPU" in err and not list(tmp_path.iterdir())
