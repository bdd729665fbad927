"""`leaklab run`."""

from leaklab._errors import InputError
from leaklab._options import seed_number
from leaklab._random import derive_key
from leaklab._results.simulation import RunResult
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel, find_module
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.kernels.manifest.selection import Inputs, KernelName
from leaklab.sim.building import build_image, execute, outputs_of
from leaklab.sim.cores.finding import CoreName, build_on
from leaklab.sim.modules.running import run_module
from leaklab.sim.modules.target import ModuleSimulation
from leaklab.sim.source import share_one
from leaklab.sim.target import require_engine


def run(
    kernel: KernelName,
    build: str = "plain",
    *,
    core: CoreName = "base",
    ext: str | None = None,
    inputs: Inputs | None = None,
    shares: int | None = None,
    engine: str = "sliced",
    seed: int = 0,
) -> RunResult:
    """Runs one build of a kernel once, on the simulated core.

    `inputs` gives each input's value, as bytes or hex; those that the manifest holds at one value
    may be left out, and so may variable-length ones, which are then empty. The masks come from
    `seed`. The rest is as for `check`.
    """
    chosen = build_on(build, core)
    require_engine(engine)
    mask_key = derive_key(seed_number(seed), "run")
    if module := find_module(kernel, shares, ext):
        subject = ModuleSimulation.of(module, (build, core), inputs, "overwrite")
        return run_module(subject, engine, mask_key)
    given = _empty_inputs(find_kernel(kernel, shares, ext=ext)) | dict(inputs or {})
    loaded = find_kernel(kernel, shares, given, ext)
    held = {argument.name: argument.held for argument in loaded.inputs if argument.held is not None}
    parsed = loaded.parse_inputs(given)
    values = held | parsed
    # An arbitrary value will do for a nonce, but not for a ciphertext.
    missing = [
        argument
        for argument in loaded.inputs
        if argument.name not in values
        or (
            (argument.lengths or argument.example)
            and not argument.has_value
            and argument.name not in parsed
        )
    ]
    if missing:
        sizes = {argument.name: _size_of(argument, given) for argument in missing}
        wanted = " ".join(
            f"--input {name}=HEX ({sizes.get(name, size)} bytes)"
            for name, size in loaded.as_given(missing).items()
        )
        raise InputError(f"{loaded.name} needs more inputs. Add: {wanted}.")
    reference = load_reference(loaded)

    # The rewriter takes held values as constants, so it must see the ones that this run uses.
    plain = compile_kernel(loaded.holding({name: values[name] for name in held}))
    image = build_image(plain, chosen, engine)
    execution = execute(image, engine, share_one(image.layout, values, mask_key))
    outputs = outputs_of(image, execution)
    return RunResult(
        outputs=outputs,
        cycles=len(execution.timeline.triggered()),
        code_bytes=image.code_bytes,
        random_bits=image.random_bits(execution.timeline),
        matches_reference=outputs == reference(values) if reference else None,
        kernel=loaded.name,
        build=chosen.name,
        ext=image.core.ext,
        simulated=True,
        engine=execution.engine,
    )


def _empty_inputs(kernel: Kernel) -> dict[str, bytes | str]:
    return {
        argument.name: b""
        for argument in kernel.inputs
        if 0 in (argument.lengths or ()) and not argument.has_value
    }


def _size_of(argument: Argument, given: Inputs) -> str:
    if argument.lengths and argument.name not in given:
        return f"at least {argument.lengths[0]}"
    return str(argument.size)
