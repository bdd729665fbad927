import pytest

from support.cores import CORES, tiny_core


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_core(tmp_path_factory.mktemp("cores") / "a tiny core")


@pytest.fixture(params=CORES)
def core(request, tiny):
    return tiny if request.param == "tiny" else request.param
