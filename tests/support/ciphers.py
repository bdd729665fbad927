"""The authenticated ciphers of the catalogue, their known answers, and their C off the RTL."""

import ctypes
import re
from functools import cache, reduce
from itertools import product
from typing import NamedTuple

from leaklab.kernels.aead_reference import blocks, xor
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.manifest.catalogue import built_in_kernels, find_kernel
from leaklab.kernels.manifest.loader import kernel_from
from leaklab.kernels.manifest.reference import reference_function
from leaklab.kernels.manifest.tables import read_manifest
from leaklab.kernels.rewrite.emulation.calls import Program, placed_call
from leaklab.kernels.rewrite.emulation.memory import Word
from support.gadgets import host_library
from support.kernels import ROOT

KNOWN_ANSWERS = ROOT.parent / "shared" / "data" / "kat"

CIPHERS = {
    kernel.name: kernel for kernel in built_in_kernels() if kernel.aead and not kernel.decrypts
}

_GUARD = b"\xa5" * 16


class Vector(NamedTuple):
    key: bytes
    nonce: bytes
    message: bytes
    ad: bytes
    ciphertext: bytes

    def inputs(self, decrypts):
        text = {"ciphertext": self.ciphertext} if decrypts else {"message": self.message}
        return {"key": self.key, "nonce": self.nonce, "ad": self.ad, **text}

    def outputs(self, decrypts):
        opened = {"message": self.message, "valid": b"\1"}
        return opened if decrypts else {"ciphertext": self.ciphertext}

    @property
    def rejection(self):
        return {"message": bytes(len(self.message)), "valid": b"\0"}

    def forged(self, bit, part="ciphertext"):
        """With one bit flipped, counted from the end."""
        value = getattr(self, part)
        flipped = int.from_bytes(value) ^ 1 << bit % (8 * len(value))
        return self._replace(**{part: flipped.to_bytes(len(value))})


def references_answer(name, message, ad):
    """On the inputs that NIST's files have for these lengths."""
    lengths = {given.name: given.size for given in CIPHERS[name].inputs}
    lengths |= {"ad": ad, "message": message}
    inputs = {key: bytes(at % 256 for at in range(length)) for key, length in lengths.items()}
    return Vector(**inputs, ciphertext=_reference(CIPHERS[name].manifest)(**inputs))


@cache
def _reference(manifest):
    return reference_function(find_kernel(manifest))


def answers_file(name):
    """None if the manifest names none, or this clone has no ../shared."""
    kernel = CIPHERS[name]
    if not (file := kernel.aead.known_answers):
        return None
    if (kernel.folder / file).exists():
        return kernel.folder / file
    return KNOWN_ANSWERS / file if KNOWN_ANSWERS.is_dir() else None


@cache
def known_answers(name):
    """NIST's format: Key, Nonce, PT, AD and CT, for every two lengths from 0 to 32.

    Without a file, they come from the reference.
    """
    if (file := answers_file(name)) is None:
        return [references_answer(name, *lengths) for lengths in product(range(33), repeat=2)]
    text = file.read_text()
    values = [
        bytes.fromhex(field) for field in re.findall(r"^(?:Key|Nonce|PT|AD|CT) =(.*)", text, re.M)
    ]
    return [Vector(*values[start : start + 5]) for start in range(0, len(values), 5)]


def kernel_name(name, decrypts):
    return f"{name}-decrypt" if decrypts else name


@cache
def _manifest(name):
    """Reading it for each vector would take longer than the cipher."""
    kernel = find_kernel(name)
    return kernel.manifest, read_manifest(kernel.manifest, decrypts=kernel.decrypts)


@cache
def _function(name, shares, flags):
    kernel = find_kernel(name, shares)
    (source,) = kernel.sources
    library = host_library(kernel.folder / source, shares, "-Og", *kernel.flags, *flags)
    function = library[kernel.entry]
    function.restype = ctypes.c_void_p
    return function


def run_on_host(name, shares, inputs, generator, flags=()):
    """Calls the C as its manifest describes it, and checks the randomness and the buffers' ends."""
    path, table = _manifest(name)
    kernel = kernel_from(table, path, shares, {key: len(value) for key, value in inputs.items()})
    buffers, arguments = {}, []
    for declared in kernel.arguments:
        if declared.integer is not None:
            arguments.append(ctypes.c_uint32(declared.integer))
            continue
        content = _content(declared, inputs, generator)
        buffers[declared.name] = ctypes.create_string_buffer(
            content + _GUARD, len(content + _GUARD)
        )
        arguments.append(buffers[declared.name])

    used = _function(name, shares, flags)(*arguments) - ctypes.addressof(buffers["randomness"])
    assert all(buffer.raw.endswith(_GUARD) for buffer in buffers.values())
    after = {key: buffer.raw.removesuffix(_GUARD) for key, buffer in buffers.items()}
    assert used == len(after["randomness"]), f"{used} random bytes of {len(after['randomness'])}"
    if after.get("valid") == b"\0":
        assert not any(after["message"]), "a share of the message was left"
    return {argument.name: _value(after[argument.name], argument) for argument in kernel.outputs}


def run_in_emulator(name, shares, ext, inputs, generator):
    """Calls the compiled code, and runs an extension's instructions by their models."""
    kernel = find_kernel(name, shares, inputs, ext)
    program = Program(compile_kernel(kernel))
    buffers, call = placed_call(program, kernel)
    given = {}
    for buffer in buffers:
        content = _content(buffer.argument, inputs, generator)
        given.update(zip(buffer.addresses, content, strict=True))

    def word_at(address):
        return Word(sum(given.get(address + lane, 0) << 8 * lane for lane in range(4)))

    machine = program.machine([parameter.value for parameter in call.parameters], word_at)
    for _ in program.run(machine, read_elf(program.image.elf).symbols[kernel.entry], 10**6):
        pass
    after = {
        buffer.argument.name: bytes(
            machine.memory[at & ~3].value >> 8 * (at & 3) & 0xFF for at in buffer.addresses
        )
        for buffer in buffers
    }
    return {argument.name: _value(after[argument.name], argument) for argument in kernel.outputs}


def _content(argument, inputs, generator):
    content = generator.randbytes(argument.shares * argument.size)
    if not argument.is_input:
        return content
    masks = content[argument.size :]
    return _value(inputs[argument.name] + masks, argument) + masks


def _value(shares, argument):
    return reduce(xor, blocks(shares, argument.size)) if shares else b""
