"""Runs a hardened cipher of the suite in the firmware, under interrupts, against known answers."""

import random
from functools import reduce

from leaklab.kernels.aead_reference import xor
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from support import ciphers, firmware

# Of the message and the associated data. The manifests test none of these pairs.
_LENGTHS = ((0, 0), (1, 9), (17, 0), (32, 18))
_FIPS_197 = {
    "key": bytes.fromhex("000102030405060708090a0b0c0d0e0f"),
    "plaintext": bytes.fromhex("00112233445566778899aabbccddeeff"),
}


def _calls(name):
    """Each is a kernel, its inputs and its right outputs."""
    if name not in ciphers.CIPHERS:
        kernel, rng = find_kernel(name), random.Random(0)
        if name.startswith("aes128"):
            yield (
                kernel,
                _FIPS_197,
                {"ciphertext": bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")},
            )
        inputs = {argument.name: rng.randbytes(argument.size) for argument in kernel.inputs}
        yield kernel, inputs, load_reference(kernel)(inputs)
        return
    answers = {(len(known.message), len(known.ad)): known for known in ciphers.known_answers(name)}
    for known in map(answers.get, _LENGTHS):
        for vector, decrypts in ((known, False), (known, True), (known.forged(0), True)):
            inputs = vector.inputs(decrypts)
            kernel = find_kernel(f"{name}-decrypt" if decrypts else name, inputs=inputs)
            yield kernel, inputs, vector.outputs(decrypts) if vector is known else vector.rejection


def wrong_answers(name, build, assembly, folder, linker="ld"):
    """Also returns how many calls there were, and how many interrupts."""
    calls, rng = list(_calls(name)), random.Random(1)
    data, code, places, size = [], [], [], 0
    for kernel, inputs, _ in calls:
        values, kept = [], []
        for argument in kernel.arguments:
            buffer = f"buffer{len(data)}"
            if argument.integer is not None:
                values.append(str(argument.integer))
                continue
            masks = [rng.randbytes(argument.size) for _ in range(argument.shares - 1)]
            value = inputs.get(argument.name) or rng.randbytes(argument.size)
            content = reduce(xor, masks, value) + b"".join(masks)
            listed = "".join(f"{byte}, " for byte in content)
            data.append(f"static uint8_t __attribute__((aligned(4))) {buffer}[] = {{{listed}0}};")
            values.append(f"(uintptr_t){buffer}")
            if argument.is_output:
                places.append((size, argument))
                size += len(content)
                kept.append(f"keep({buffer}, {len(content)});")
        code += [f"{kernel.entry}({', '.join(values)});", *kept]
    declared = (f"void {entry}();" for entry in sorted({kernel.entry for kernel, _, _ in calls}))
    main = "\n".join(
        [
            *declared,
            *data,
            f"uint8_t __attribute__((aligned(4))) results[{size + 3 & ~3}];",
            "volatile unsigned used;  /* within reach of gp */",
            "static void keep(const uint8_t* p, int n) { while (n--) results[used++] = *p++; }",
            "int main(void) {",
            *code,
            "}",
        ]
    )
    linked = firmware.link(folder, main, assembly, linker=linker, interrupts=True)
    results, interrupts = linked.on_rtl(build, irq_every=300)
    expected = [value for _, _, outputs in calls for value in outputs.values()]
    found = [
        reduce(
            xor,
            (results[at + n * argument.size :][: argument.size] for n in range(argument.shares)),
        )
        for at, argument in places
    ]
    return sum(a != b for a, b in zip(found, expected, strict=True)), len(calls), interrupts
