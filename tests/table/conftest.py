import pytest


@pytest.fixture(autouse=True)
def _every_category(every_category, exact_statistics):
    """These tables have a few rows each, so all their categories are rare."""
