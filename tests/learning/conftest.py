import pytest


@pytest.fixture
def world(local_world):
    """Learning's rules do not depend on the table adapter. One race runs on both."""
    return local_world
