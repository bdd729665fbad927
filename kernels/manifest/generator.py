"""The random generator that a manifest asks the lab to play."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import Field

from leaklab._toml import Table

FunctionKind = Literal["uint8", "uint16", "uint32", "uint64", "uint31", "buffer"]
FUNCTION_KINDS: tuple[FunctionKind, ...] = get_args(FunctionKind)

_Word = Annotated[int, Field(ge=0, lt=1 << 32)]
_Address = Annotated[_Word, Field(multiple_of=4)]


class RegisterTable(Table):
    data: _Address
    status: _Address | None = None
    ready: _Word = 1


@dataclass(frozen=True)
class Generator:
    functions: Mapping[str, FunctionKind] = field(default_factory=dict)
    data: int | None = None
    """The address of a register that is fresh at each read."""
    status: int | None = None
    """Of one that reads as `ready`."""
    ready: int = 0

    @property
    def registers(self) -> list[range]:
        return [range(at, at + 4) for at in (self.data, self.status) if at is not None]

    def __bool__(self) -> bool:
        return bool(self.functions or self.registers)


def generator_of(
    functions: Mapping[str, FunctionKind], register: RegisterTable | None, entry: str
) -> Generator:
    if entry in functions:
        raise ValueError(f"'{entry}' is the entry, so it cannot be in 'random_functions'.")
    for name in ("rand", "random", "rand_r", "lrand48"):
        if functions.get(name) == "uint32":
            raise ValueError(
                f"C's {name}() never sets the top bit, so it cannot mask a whole word. In "
                "'random_functions', give it the kind \"uint31\"."
            )
    if register is None:
        return Generator(functions)
    if register.data == register.status:
        raise ValueError("'random_register' has one address for 'data' and 'status'. Correct one.")
    return Generator(functions, register.data, register.status, register.ready)
