import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """Idle BLAS threads spin, which doubles these tests' processor time on a busy machine."""
    with threadpool_limits(1):
        yield
