import pytest

from tests.mock_server import mock_server
from tests.protocols.calling import PEERS, serving


@pytest.fixture(scope="session")
def peers():
    with serving(PEERS) as url:
        yield url


@pytest.fixture
def server():
    with mock_server() as started:
        yield started
