import pytest
from command_line import write_sheet


@pytest.fixture(scope="session")
def sheet(corpus, tmp_path_factory):
    return write_sheet(corpus, tmp_path_factory.mktemp("sheet"))
