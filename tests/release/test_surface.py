import pytest

from tests.release.surface import RECORD, still_offered, surface


def test_the_public_surface_is_the_recorded_one():
    recorded, found = set(RECORD.read_text().splitlines()), set(surface())
    lost = [line for line in recorded if not still_offered(line, found)]
    assert not lost, "Released names, signatures and flags must keep working."
    assert not found - recorded, "If these are meant, run `python -m tests.release.surface`."


@pytest.mark.parametrize(
    ("now", "kept"),
    [
        ("f(a, b=1, c=None)", True),
        ("f(a, b=1, *, c=())", True),
        ("f(a, b=1, *, c)", False),
        ("f(a, c=0, b=1)", False),
        ("f(a, b=2)", False),
        ("f(a, b=10, c=1)", False),
        ("f(a)", False),
    ],
)
def test_a_signature_may_gain_only_optional_arguments_at_its_end(now, kept):
    assert still_offered("f(a, b=1)", {now}) == kept
