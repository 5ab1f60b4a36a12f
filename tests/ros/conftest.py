import pytest

from benchmarks.probe import open_probe


@pytest.fixture
def probe(tmp_path):
    with open_probe(tmp_path) as probe:
        yield probe
