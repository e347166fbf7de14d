import errno
import subprocess
import sys

import pytest

from ladder import BadInput
from ladder.storage import _lock, locked_folder, replacing, write_file
from tests.support import ROOT

KILLED = """
import os, socket, sys
from pathlib import Path
folder, code, host = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
def unsupported(*_):
    raise OSError(code, "No locks")
if code:
    import fcntl
    fcntl.flock = unsupported
socket.gethostname = (lambda: host) if host else socket.gethostname
from ladder.storage import _lock, locked_folder, replacing
_lock._LEASE_SECONDS = 0.5
with locked_folder(folder), replacing(folder / "out.csv") as partial:
    partial.write_text("half")
    os._exit(9)  # Like a kill, it cleans nothing up.
"""


def kill_a_writer(folder, code=0, host=""):
    done = subprocess.run([sys.executable, "-c", KILLED, folder, str(code), host], cwd=ROOT)
    assert done.returncode == 9 and list(folder.glob(".out.csv*partial"))


@pytest.fixture(params=[0, errno.ENOSYS, errno.ENOLCK], ids=["flock", "ENOSYS", "ENOLCK"])
def code(request, monkeypatch):
    def unsupported(*_):
        raise OSError(request.param, "No locks")

    if request.param:
        monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(_lock, "_LEASE_SECONDS", 0.5)
    return request.param


def test_a_live_holder_is_respected_and_a_killed_one_leaves_nothing(tmp_path, code):
    kill_a_writer(tmp_path, code)
    with locked_folder(tmp_path), pytest.raises(BadInput, match="in use"), locked_folder(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_a_holder_killed_on_another_host_does_not_block(tmp_path, code):
    kill_a_writer(tmp_path, code, "another-node")
    with locked_folder(tmp_path):
        write_file(tmp_path / "out.csv", "whole")
    assert (tmp_path / "out.csv").read_text() == "whole"


def test_a_write_clears_a_killed_writer_s_remains_and_spares_a_live_one_s(tmp_path):
    kill_a_writer(tmp_path)
    with replacing(tmp_path / "slow.csv") as partial:
        partial.write_text("slow")
        write_file(tmp_path / "other.csv", "quick")
    assert {path.name for path in tmp_path.iterdir()} == {
        ".lock",
        ".holder",
        "slow.csv",
        "other.csv",
    }
