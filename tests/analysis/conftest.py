import pytest

from leaklab import _native


@pytest.fixture(params=_native.vector_paths())
def each_vector_path(request):
    before = _native.vector_path()
    _native.use_vector_path(request.param)
    yield
    _native.use_vector_path(before)
