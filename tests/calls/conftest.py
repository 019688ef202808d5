import pytest

from tests.mock_server import mock_server


@pytest.fixture
def server():
    with mock_server() as started:
        yield started


@pytest.fixture
def other():
    """A second origin."""
    with mock_server() as started:
        yield started
