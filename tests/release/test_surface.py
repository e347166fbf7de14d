from tests.release.surface import RECORD, surface


def test_the_public_surface_is_the_recorded_one():
    recorded, found = set(RECORD.read_text().splitlines()), set(surface())
    assert not recorded - found, "Released names, signatures and flags must keep working."
    assert not found - recorded, "If these are meant, run `python -m tests.release.surface`."
