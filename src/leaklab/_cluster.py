"""Runs work on a dask.distributed cluster that someone else has started."""

import hashlib
import importlib.metadata
import itertools
import logging
import os
import socket
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from leaklab._errors import InputError, ToolError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 2
_REMEDY = "Give each machine of the cluster the wheel or checkout that this one has."


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._probed: set[str] = set()
        self._probe(lambda *call: {address: _outcome(client.run_on_scheduler, *call)}, "scheduler")

    def map(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Generator[_Result, None, None]:
        """Like `map`. The work is sent once, and what a lost worker held is done again."""
        import cloudpickle
        import distributed

        self.threads()
        # As a task, and not as scattered data, it outlives any worker.
        shared = self._submit(_Parcel, cloudpickle.dumps(work))
        waiting: deque[Any] = deque()
        remaining = iter(items)
        try:
            while True:
                room = 2 * self.threads() + 1 - len(waiting)
                for item in itertools.islice(remaining, max(room, 0)):
                    waiting.append(self._submit(_apply, shared, item))
                if not waiting:
                    return
                yield self._result(waiting[0])
                waiting.popleft()
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise ToolError(
                f"The cluster at {self._address} failed: {error} See its logs. With --checkpoint, "
                "a new run goes on from where this one stopped."
            ) from None
        except ModuleNotFoundError as error:
            raise ToolError(f"A worker lacks {error.name}. Install it on every worker.") from None
        finally:
            if self._client.status == "running":
                self._client.cancel([shared, *waiting])

    def threads(self) -> int:
        """Of all workers. It waits for the first, and probes each one that is new."""
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise ToolError(
                    f"The cluster at {self._address} has had no worker for "
                    f"{_SECONDS_WITHOUT_WORKERS} s. Start some with 'dask worker {self._address}'."
                )
            time.sleep(_POLL_SECONDS)
        if new := sorted(threads.keys() - self._probed):
            self._probe(partial(self._client.run, workers=new, on_error="return"), "worker")
            self._probed.update(new)
        return sum(threads.values())

    def _probe(self, ask: Callable[..., dict[str, object]], role: str) -> None:
        """A task that cannot be unpickled kills its worker, so the first call needs no leaklab."""
        ours = importlib.metadata.version("leaklab")
        for address, theirs in _answers(ask(importlib.metadata.version, "leaklab")):
            if theirs != ours:
                has = f"leaklab {theirs}, not {ours}" if isinstance(theirs, str) else "no leaklab"
                raise ToolError(f"The {role} at {address} has {has}. {_REMEDY}")
        for address, theirs in _answers(ask(_source_digest)):
            if theirs != _source_digest():
                raise ToolError(
                    f"The {role} at {address} has another revision of leaklab {ours}. {_REMEDY}"
                )

    def _submit(self, *call: object) -> Any:
        """To the workers that were probed, while any of them lives."""
        probed = sorted(self._probed)
        return self._client.submit(*call, pure=False, workers=probed, allow_other_workers=True)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                self.threads()


@contextmanager
def connected(address: str | None) -> Iterator[Cluster | None]:
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise ToolError(
            "--scheduler needs dask.distributed. Install it with: pip install distributed"
        ) from None
    if not address.strip():  # dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786.")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"--scheduler takes an address such as tcp://HOST:8786: {error}."
        ) from None
    except OSError:
        raise ToolError(
            f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', or correct "
            "the address."
        ) from None
    with client:
        yield Cluster(client, address)


def _outcome(call: Callable[..., object], *arguments: object) -> object:
    try:
        return call(*arguments)
    except Exception as error:  # whatever the other machine raised
        return error


def _answers(by_address: dict[str, object]) -> list[tuple[str, object]]:
    """Without those of machines that have left since they were listed."""
    return [pair for pair in by_address.items() if not isinstance(pair[1], OSError)]


@cache
def _source_digest() -> str:
    """Revisions between two releases share a version number."""
    root, digest = Path(__file__).parent, hashlib.sha256()
    folders = os.walk(root, followlinks=True)
    paths = (Path(folder, name) for folder, _, names in folders for name in names)
    for path in sorted(path for path in paths if path.suffix == ".py"):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _Parcel:
    """Work that stays pickled between workers, so that each one checks that it can do it."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._pickled,)

    @cached_property
    def work(self) -> Any:
        import cloudpickle

        try:
            return cloudpickle.loads(self._pickled)
        except InputError as error:
            raise InputError(f"On the worker {socket.gethostname()}: {error}") from None


def _apply(parcel: _Parcel, item: object) -> Any:
    return parcel.work(item)
