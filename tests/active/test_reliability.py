import numpy as np
import pytest
from scipy.special import expit

from ladder.active import least_confidence


@pytest.mark.parametrize("overconfidence", [1, 1.5])
def test_the_target_is_kept_about_nine_times_in_ten_and_much_is_filled(overconfidence):
    rng, kept, shares = np.random.RandomState(0), [], []
    for _ in range(40):
        odds = abs(3 * rng.randn(2100))
        wrong, sure = rng.rand(2100) > expit(odds), expit(overconfidence * odds)
        least = least_confidence(sure[100:], sure[:100], wrong[:100], np.ones(100), 0.05)
        filled = sure[100:] >= least
        kept.append(wrong[100:][filled].sum() <= 0.05 * filled.sum())
        shares.append(filled.mean())
    assert np.mean(kept) >= 0.85 and np.mean(shares) > 0.2
