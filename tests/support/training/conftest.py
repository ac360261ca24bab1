import pytest

from transforms.support.store import LayerStore


@pytest.fixture(autouse=True)
def store():
    with LayerStore() as fresh:
        yield fresh
