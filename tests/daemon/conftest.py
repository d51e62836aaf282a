import pytest

from support.cart import running


@pytest.fixture
def cart(tmp_path):
    with running(tmp_path) as cart:
        yield cart
