"""The known answers of the authenticated ciphers and of ML-KEM, on the RTL.

It fails at the first wrong answer. The ciphers run in both directions, on every build.

`leaklab run` rewrites a kernel for the lengths that it is given, which takes far longer than
running it. So all vectors go through one image for each build, which reads its lengths from memory.
The rewriter then protects every instruction and assigns no seeds. A sample also goes through
`leaklab run`, whose builds are the ones that leakage tests judge.
"""

import argparse
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from random import Random

from cells import require
from keeping import kept

import leaklab
from leaklab._batch import available_cpus, map_in_order
from leaklab._random import derive_key
from leaklab.kernels.aead_reference import blocks, xor
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.sim import verilator
from leaklab.sim.building import build_image, execute, outputs_of
from leaklab.sim.source import share_one
from support import lattice
from support.ciphers import CIPHERS, KNOWN_ANSWERS, Vector, kernel_name, known_answers

LONGEST = 32
RUN_STRIDE = 250


def for_any_lengths(longest: Kernel) -> Kernel:
    arguments = (
        Argument("lengths", "public", 2)
        if argument.role == "integer"
        else replace(argument, held=None)
        for argument in longest.arguments
    )
    return replace(
        longest,
        entry="any_lengths",
        arguments=tuple(arguments),
        sources=(*longest.sources, str(Path(__file__).resolve().with_name("any_lengths.S"))),
        flags=(*longest.flags, f"-DCIPHER={longest.entry}", f"-DLONGEST={LONGEST}"),
    )


def is_right(image: Image, vector: Vector) -> bool:
    """Shorter shares are packed at the start of each buffer, as the cipher expects them."""
    decrypts, generator = image.kernel.decrypts, Random(vector.ciphertext)
    values = vector.inputs(decrypts) | {"lengths": bytes([len(vector.ad), len(vector.message)])}
    inputs = b""
    for buffer in image.layout.inputs:
        value = values.get(buffer.argument.name, b"")
        masks = [generator.randbytes(len(value)) for _ in range(buffer.argument.shares - 1)]
        packed = b"".join([reduce(xor, masks, value), *masks])
        inputs += packed + generator.randbytes(len(buffer.addresses) - len(packed))

    memory, outputs = verilator.execute(image, inputs).outputs, {}
    for buffer in image.layout.outputs:
        size = len(vector.outputs(decrypts)[buffer.argument.name])
        shares = blocks(memory[: size * buffer.argument.shares], size) if size else [b""]
        outputs[buffer.argument.name] = reduce(xor, shares)
        memory = memory[len(buffer.addresses) :]
    return outputs == vector.outputs(decrypts)


@kept
def cipher_answers(name: str, decrypts: bool, build: str) -> int:
    vectors, kernel = known_answers(name), kernel_name(name, decrypts)
    longest = find_kernel(kernel, None, vectors[-1].inputs(decrypts))
    image = build_image(compile_kernel(for_any_lengths(longest)), BUILDS[build], "verilator")
    results = map_in_order(partial(is_right, image), vectors, available_cpus())
    for number, right in enumerate(results, 1):
        require(right, f"{kernel} on {build} fails vector {number}.")
    for vector in vectors[::-RUN_STRIDE]:
        result = leaklab.run(kernel, build, inputs=vector.inputs(decrypts), engine="verilator")
        complaint = f"run {kernel} on {build} fails vector {vectors.index(vector) + 1}."
        require(result.outputs == vector.outputs(decrypts), complaint)
    return len(vectors)


def decapsulates(image: Image, vector: lattice.Vector) -> bool:
    values = image.kernel.parse_inputs(vector.inputs)
    inputs = share_one(image.layout, values, derive_key(0, vector.ciphertext.hex()))
    outputs = outputs_of(image, execute(image, "verilator", inputs))
    return outputs == {"shared_secret": vector.shared_secret}


@kept
def mlkem_answers(name: str, shares: int) -> int:
    vectors = [vector for vector in lattice.known_answers(name) if vector.shared_secret]
    image = compile_kernel(find_kernel(name, shares))
    results = map_in_order(partial(decapsulates, image), vectors, available_cpus())
    require(vectors and all(results), f"{name} on {shares} shares gives a wrong answer.")
    return len(vectors)


def main() -> None:
    kernels = [*CIPHERS, *lattice.MLKEM]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="all, if none is named")
    chosen = parser.parse_args().kernels or kernels
    if unknown := set(chosen) - set(kernels):
        parser.error(f"no kernel is named {min(unknown)}. Choose from: {', '.join(kernels)}.")
    if not KNOWN_ANSWERS.is_dir():
        print("Skipped: the known-answer files are not in ../shared/data/kat.")
        return
    for name in chosen:
        if name in CIPHERS:
            runs = [cipher_answers(name, way, build) for way in (False, True) for build in BUILDS]
        else:
            runs = [mlkem_answers(name, shares) for shares in (1, 2, 3)]
        print(f"{name}: {runs[0]:,} answers are right, in each of {len(runs)} runs", flush=True)


if __name__ == "__main__":
    main()
