import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from leaklab import _native

# Before numpy is imported. Other workers have the other processors, so BLAS's threads only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries are loaded by now. No collection need walk through them again."""
    gc.freeze()


@pytest.fixture(params=_native.vector_paths())
def vector_path(request):
    """Each instruction set that this processor runs."""
    before = _native.vector_path()
    _native.use_vector_path(request.param)
    yield request.param
    _native.use_vector_path(before)
