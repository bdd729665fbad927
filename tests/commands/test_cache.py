import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from leaklab import _cache


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(_cache.VARIABLE, str(tmp_path))


def write(text):
    return lambda entry: (entry / "file").write_text(text)


def test_concurrent_callers_share_one_build():
    builds = []

    def build(entry):
        builds.append(entry)
        time.sleep(0.2)
        write("done")(entry)

    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: _cache.cached("kind", ["key"], build), range(4)))
    assert len(builds) == 1
    assert {(entry / "file").read_text() for entry in entries} == {"done"}


def test_an_interrupted_build_leaves_nothing():
    def interrupted(entry):
        write("half")(entry)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _cache.cached("kind", ["key"], interrupted)
    assert (_cache.cached("kind", ["key"], write("whole")) / "file").read_text() == "whole"


def test_keys_do_not_run_together():
    assert _cache.cached("kind", ["a", "bc"], write("")) != _cache.cached(
        "kind", ["ab", "c"], write("")
    )


def test_only_old_entries_are_evicted(monkeypatch):
    monkeypatch.setattr(_cache, "_BYTES_PER_KIND", 10)
    old, recent = (_cache.cached("kind", [key], write("12345678")) for key in "ab")
    os.utime(old, (0, 0))
    _cache.cached("kind", ["c"], write("12345678"))
    assert old.exists(), "the cache is not weighed for every entry"
    os.utime(old.with_name("last.weighed"), (0, 0))
    _cache.cached("kind", ["d"], write("12345678"))
    assert not list(old.parent.glob(f"{old.name}*"))
    assert recent.exists()
