import pytest

from tests.mock_server import mock_server
from tests.nats_server import nats_server


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with nats_server(tmp_path_factory.mktemp("nats")) as started:
        yield started


@pytest.fixture
def server():
    with mock_server() as started:
        yield started
