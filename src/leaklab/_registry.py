"""The things of one kind that users choose by name, such as cores or leakage models."""

from typing import Generic, Protocol, TypeVar

from leaklab._errors import InputError, unknown_name


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_T = TypeVar("_T", bound=_Named)


class Registry(dict[str, _T], Generic[_T]):
    def __init__(self, kind: str, *entries: _T) -> None:
        super().__init__((entry.name, entry) for entry in entries)
        self._kind = kind

    def add(self, entry: _T) -> _T:
        """Results and checkpoints know a thing by its name, so none is ever replaced."""
        if self.setdefault(entry.name, entry) != entry:
            raise InputError(f"Another {self._kind} is called '{entry.name}'. Choose a new name.")
        return entry

    def find(self, name: str) -> _T:
        if name not in self:
            raise unknown_name(self._kind, name, self)
        return self[name]
