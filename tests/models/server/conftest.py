import pytest

from tests.mock_server import Clock, serving


@pytest.fixture
def mock():
    with serving() as mock:
        yield mock


@pytest.fixture
def clock(monkeypatch):
    """Waiting for a server takes no real time, in this process."""
    simulated = Clock()
    monkeypatch.setattr("fieldlift.models.server.backoff.time", simulated)
    return simulated
