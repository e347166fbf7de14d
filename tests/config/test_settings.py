import pytest

from ladder import BadInput
from ladder.config import SETTINGS, ScheduleSettings, with_flags
from ladder.config._values import seconds
from tests.support import ROOT


@pytest.mark.parametrize(
    ("text", "expected"),
    [("90", 90), ("15m", 900), ("1.5h", 5400), ("04:01:02", 14462), ("1-02:00:00", 93600)],
)
def test_lengths_of_time(text, expected):
    assert seconds(text) == expected


def test_a_group_checks_itself():
    assert ScheduleSettings(lr="0.5").lr == 0.5
    with pytest.raises(BadInput, match="`batch_size` must be a whole number of at least 2"):
        ScheduleSettings(batch_size=1)


def test_the_settings_keep_the_order_that_names_a_grid_s_folders():
    released = ["encoder_layers", "super_noise_std", "num_epochs", "seed", "lr", "folds", "dseed"]
    assert [name for name in SETTINGS if name in released] == released


def test_only_the_command_line_words_a_setting_as_a_flag():
    for path in set(ROOT.glob("ladder/**/*.py")) - set(ROOT.glob("ladder/c[lo]*/*.py")):
        assert not [s.flag for s in SETTINGS.values() if s.flag in path.read_text("utf-8")], path
    message = "Give `folds=0` or `run_dir`, `unlabeled_value='-'`, not `this` or `ladder data`."
    worded = "Give --folds 0 or --run-dir, --unlabeled-value='-', not `this` or `ladder data`."
    assert with_flags(message) == worded
