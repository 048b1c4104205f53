import pytest

from tests.support.processes import Service


@pytest.fixture(scope="module")
def service(bundle, tmp_path_factory):
    """One embedded service for a module's tests, which keep out of each other's way by their homes' names."""
    with Service([bundle], tmp_path_factory.mktemp("service"), clock="event") as running:
        yield running.ready()
