import pytest

from leaklab.capture import boards, library, scope
from support import usb
from support.boards import small_and


@pytest.fixture(scope="session")
def gadget(tmp_path_factory):
    return small_and(tmp_path_factory.mktemp("gadget") / "masked-and")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "set.zarr"


@pytest.fixture
def sleeps(monkeypatch):
    """Nothing simulated needs time to settle, so waits are only noted."""
    noted = []
    monkeypatch.setattr("time.sleep", noted.append)
    return noted


@pytest.fixture
def attach(monkeypatch, sleeps):
    """Puts devices on the library's USB bus, and returns the first."""
    library.chipwhisperer()
    monkeypatch.setattr(boards, "OURS", boards.SIMULATED)  # its UART is quicker to simulate
    monkeypatch.setattr(scope, "_TIMEOUT_SECONDS", 0.001)

    def attach(*devices):
        monkeypatch.setattr("usb1.USBContext", usb.Bus(*devices))
        return devices[0] if devices else None

    return attach
