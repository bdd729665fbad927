"""The keys of a manifest, and the arguments that an [aead] table stands for."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from leaklab._toml import Table, about, read_table
from leaklab.kernels.manifest.generator import FunctionKind, RegisterTable
from leaklab.kernels.manifest.kernel import Role, ShareLayout

MAX_CYCLES = 20_000_000
DECRYPT_SUFFIX = "-decrypt"
SHARING_KEYS = {"shares", "sharing", "encoding", "layout"}

_MAX_AEAD_BYTES = 0xFFFF  # aead.h passes each length in 16 bits
GADGETS_TO_COMPARE = 6  # five ANDs in masked_is_zero, and the refresh in masked_unmask

_Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Shares = Annotated[int, Field(ge=1, le=32)]
_WholeWords = Annotated[int, Field(ge=4, le=1024, multiple_of=4)]
_Length = Annotated[int, Field(ge=0)]


class ArgumentTable(Table):
    name: _Symbol
    role: Role
    bytes: int | str | None = None
    min_bytes: _Length = 0
    max_bytes: _Length | None = None
    shares: _Shares | None = None
    sharing: str = "boolean"
    word_bytes: Literal[1, 2, 4, 8] | None = None
    modulus: Annotated[int, Field(ge=2)] | None = None
    signed: bool = False
    range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    encoding: str | None = None
    layout: ShareLayout = "consecutive"
    by_value: bool | Literal["signed"] = False
    at: str | list[str] | None = None
    pointer_at: str | list[str] | None = None
    in_place: bool = False
    vary: bool | None = None
    value: int | str | None = None
    guessed: str | None = None

    @property
    def is_shared(self) -> bool:
        """A public input is, once the manifest says how."""
        return self.role in ("secret", "output") or bool(self.model_fields_set & SHARING_KEYS)


class AeadTable(Table):
    key_bytes: _WholeWords = 16
    nonce_bytes: _WholeWords = 16
    tag_bytes: _WholeWords = 16
    ad_bytes: _Length = 4
    message_bytes: _Length = 7
    random_words: int | str
    known_answers: str | None = None


class CaseTable(Table):
    name: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    entry: _Symbol | None = None
    args: Annotated[list[ArgumentTable], Field(max_length=128)] | None = None
    reference: str | None = None
    inputs: dict[str, str | int] = Field(default_factory=dict)


class BundleTable(Table):
    name: _Symbol
    bytes: Annotated[int, Field(ge=1, le=1 << 19)]
    parts: Annotated[list[_Symbol], Field(min_length=1)]
    unpack: str


class DeclassifyTable(Table):
    returns: _Symbol | None = None
    writes: _Symbol | None = None
    output: _Symbol | None = None
    variable: _Symbol | None = None
    argument: Annotated[int, Field(ge=0, le=7)] | None = None
    bytes: int | str | None = None


class MadeFromTable(Table):
    manifest: str
    sha256: dict[str, str]
    withdrawn: bool = False


class ManifestTable(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    sources: list[str] = Field(default_factory=list)
    support: list[str] = Field(default_factory=list)
    include_dirs: list[str] = Field(default_factory=list)
    defines: dict[_Symbol, str | int | bool] = Field(default_factory=dict)
    compiler: Literal["gcc", "clang"] = "gcc"
    cflags: list[str] = Field(default_factory=list)
    ext: str | None = None
    extension: str | None = None
    elf: str | None = None
    entry: _Symbol
    start: _Symbol | None = None
    stop: _Symbol | None = None
    shares: _Shares
    supported_shares: list[_Shares] = Field(default_factory=list)
    reference: str | None = None
    example: str | None = None
    bundles: Annotated[list[BundleTable], Field(max_length=128)] = Field(default_factory=list)
    model: str | None = None
    rewrite: bool = True
    caller_sets_seeds: bool = False
    declassify: list[DeclassifyTable] = Field(default_factory=list)
    random_functions: dict[_Symbol, FunctionKind] = Field(default_factory=dict)
    random_register: RegisterTable | None = None
    max_cycles: int | str = 250_000
    stack_bytes: Annotated[int, Field(ge=16, le=1 << 19)] = 4096
    heap_bytes: Annotated[int, Field(ge=16, le=1 << 19)] = 16384
    skip_constructors: bool = False
    aead: AeadTable | None = None
    args: Annotated[list[ArgumentTable], Field(max_length=128)] = Field(default_factory=list)
    cases: Annotated[list[CaseTable], Field(max_length=100)] = Field(default_factory=list)
    return_bytes: dict[_Symbol, Literal[0, 1, 2, 4, 8]] = Field(default_factory=dict)
    made_from: MadeFromTable | None = None
    guessed: str | None = None


def read_manifest(path: Path, *, decrypts: bool = False) -> ManifestTable:
    """With an [aead] table spelt out for one direction."""
    table = read_table(path, ManifestTable)
    with about(path):
        if table.aead is None and decrypts:
            raise ValueError(f"it has no [aead] table, so there is no {DECRYPT_SUFFIX} kernel.")
        if table.aead is None and not table.args:
            raise ValueError("the key 'args' is missing. Add an [[args]] table for each argument.")
        if table.aead and table.args:
            raise ValueError("an [aead] table gives the arguments. Remove it, or the [[args]].")
    return _one_direction(table, table.aead, decrypts) if table.aead else table


def read_written(path: Path) -> dict[str, Any]:
    """The keys that the file has, and no others."""
    return read_table(path, ManifestTable).model_dump(exclude_unset=True)


def _one_direction(table: ManifestTable, aead: AeadTable, decrypts: bool) -> ManifestTable:
    direction = "decrypt" if decrypts else "encrypt"
    changes: dict[str, Any] = {
        "entry": f"{table.entry}_{direction}",
        "args": _aead_arguments(aead, decrypts),
    }
    if decrypts:
        changes["name"] = table.name + DECRYPT_SUFFIX
        changes["description"] = f"Decryption for {table.name}, with a masked check of the tag"
    if table.reference:
        changes["reference"] = f"{table.reference}:{direction}"
    if "max_cycles" not in table.model_fields_set:
        changes["max_cycles"] = f"min({MAX_CYCLES}, shares * (1000000 + 20000 * (ad + message)))"
    return table.model_copy(update=changes)


def _aead_arguments(aead: AeadTable, decrypts: bool) -> list[ArgumentTable]:
    """As AEAD_DEFINE of aead.h takes them."""
    tag = aead.tag_bytes
    if decrypts:
        text = ArgumentTable(
            name="ciphertext",
            role="public",
            bytes=aead.message_bytes + tag,
            min_bytes=tag,
            max_bytes=_MAX_AEAD_BYTES + tag,
        )
        words = f"({aead.random_words}) + pairs * {tag // 4 - 1 + GADGETS_TO_COMPARE}"
        outputs = [
            ArgumentTable(name="message", role="output", bytes=f"ciphertext - {tag}"),
            ArgumentTable(name="valid", role="output", bytes=1, shares=1),
        ]
    else:
        text = ArgumentTable(
            name="message", role="secret", bytes=aead.message_bytes, max_bytes=_MAX_AEAD_BYTES
        )
        words = str(aead.random_words)
        outputs = [ArgumentTable(name="ciphertext", role="output", bytes=f"message + {tag}")]
    return [
        ArgumentTable(name="key", role="secret", bytes=aead.key_bytes),
        ArgumentTable(name="nonce", role="public", bytes=aead.nonce_bytes),
        ArgumentTable(name="ad", role="public", bytes=aead.ad_bytes, max_bytes=_MAX_AEAD_BYTES),
        text,
        ArgumentTable(name="lengths", role="integer", value="ad + 65536 * message"),
        ArgumentTable(name="randomness", role="random", bytes=f"4 * ({words})"),
        *outputs,
    ]
