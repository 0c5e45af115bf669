import pytest


@pytest.fixture
def world(local_world):
    """Learning's rules do not depend on the table adapter. `test_months.py` runs its storage on both."""
    return local_world
