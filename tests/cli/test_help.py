import re

from argcomplete import CompletionFinder

from ladder.cli._main import build_parser
from tests.support import finish, start_python


def test_help_opens_with_the_flags_for_a_users_own_data():
    flags = re.findall(
        r"^  (--[\w-]+)", finish(start_python("-m", "ladder", "train", "-h"))[0], re.M
    )
    assert flags[:3] == ["--data", "--run-dir", "--label-column"] and "--effort" in flags[:12]


def test_the_shell_completes_commands_flags_and_values(ladder):
    def first(line):
        return CompletionFinder(build_parser(), append_space=False).rl_complete(line, 0).split()[-1]

    assert first("pred") == "predict" and first("train --eff") == "--effort"
    assert first("train --effort q") == "quick"
    assert first("train --preset digits_") == "digits_baseline"
    ladder("completion", "powershell")
    assert "Register-ArgumentCompleter" in ladder.out


def test_the_example_table_replaces_no_file(ladder, tmp_path):
    (tmp_path / "new_biopsies.csv").write_text("mine")
    assert "may hold your labels" in ladder("data", "example", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["new_biopsies.csv"]
