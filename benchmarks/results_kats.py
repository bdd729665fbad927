"""The known answers of the authenticated ciphers on the RTL, in both directions, on every build.

Prints Markdown, and fails at the first wrong answer.

`leaklab run` rewrites a kernel for the lengths that it is given, which takes far longer than
running it. So all vectors go through one image for each build, which reads its lengths from memory.
The rewriter then protects every instruction and assigns no seeds. A sample also goes through
`leaklab run`, whose builds are the ones that leakage tests judge.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import leaklab
from leaklab._batch import available_cpus, map_in_order
from leaklab.kernels.aead_reference import blocks, xor
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.sim import verilator
from leaklab.sim.building import build_image
from support.ciphers import CIPHERS, KNOWN_ANSWERS, Vector, kernel_name, known_answers

LONGEST = 32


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


def check_direction(name: str, decrypts: bool, options: argparse.Namespace) -> None:
    vectors, kernel = known_answers(name), kernel_name(name, decrypts)
    longest = find_kernel(kernel, options.shares, vectors[-1].inputs(decrypts))
    plain = compile_kernel(for_any_lengths(longest))
    for build in BUILDS.values():
        image = build_image(plain, build, "verilator")
        chosen = vectors[:: options.stride]
        results = map_in_order(partial(is_right, image), chosen, options.jobs)
        for vector, right in zip(chosen, results, strict=True):
            if not right:
                sys.exit(f"{kernel} on {build.name} fails vector {vectors.index(vector) + 1}.")
        for vector in vectors[:: -options.run_stride]:
            inputs = vector.inputs(decrypts)
            result = leaklab.run(
                kernel, build.name, inputs=inputs, shares=options.shares, engine="verilator"
            )
            if result.outputs != vector.outputs(decrypts):
                sys.exit(f"run {kernel} on {build.name} fails vector {vectors.index(vector) + 1}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ciphers", nargs="*", metavar="CIPHER", help="all, if none is named")
    parser.add_argument("--stride", type=int, default=1, help="take every so many vectors")
    parser.add_argument("--run-stride", type=int, default=250, help="likewise, for `leaklab run`")
    parser.add_argument("--shares", type=int, help="in place of each manifest's")
    parser.add_argument("--jobs", type=int, default=available_cpus())
    options = parser.parse_args()
    if unknown := set(options.ciphers) - set(CIPHERS):
        parser.error(f"no cipher is named {min(unknown)}. Choose from: {', '.join(CIPHERS)}.")
    if min(options.stride, options.run_stride, options.jobs) < 1:
        parser.error("the strides and --jobs must be 1 or more.")
    if not KNOWN_ANSWERS.is_dir():
        print("Skipped: the known-answer files are not in ../shared/data/kat.")
        return

    print("| Cipher | Shares | Vectors right, both ways, on every build | Also through `run` |")
    print("|---|--:|--:|--:|")
    for name in options.ciphers or CIPHERS:
        for decrypts in (False, True):
            check_direction(name, decrypts, options)
        counts = (len(known_answers(name)[::step]) for step in (options.stride, options.run_stride))
        shares = options.shares or CIPHERS[name].shares
        print(f"| `{name}` | {shares} |", *(f"{count:,} |" for count in counts), flush=True)


if __name__ == "__main__":
    main()
