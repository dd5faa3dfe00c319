import pytest

from tests.desktop.tables.page_driver import QueryPageDriver


@pytest.fixture
def driver(launch):
    return QueryPageDriver(launch())
