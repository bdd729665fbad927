"""What a command is to simulate, whatever the build."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from leaklab._errors import InputError
from leaklab._options import Span, cycle_range
from leaklab.core.configs import BASE, Core
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.building import build_image
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.models import find_model, model_for
from leaklab.sim.probes import LeakageModel
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import Target, prepare, require_engine, target_of
from leaklab.sim.timed.delays import Delays


@dataclass(frozen=True)
class Simulation:
    kernel: Kernel
    model: LeakageModel
    engine: str
    cycles: range | None

    @staticmethod
    def of(
        kernel: Kernel,
        model: str | None,
        weights: Mapping[str, int] | None = None,
        noise: float = 0.0,
        engine: str = "sliced",
        cycles: Span | None = None,
        core: Core = BASE,
        delays: str | None = None,
    ) -> "Simulation":
        """Without a model, it is the one that the kernel must withstand on that core."""
        require_engine(engine)
        chosen = find_model(model_for(kernel, model, core), weights, noise, delays)
        if chosen.glitches and engine != SlicedEngine.name:
            raise InputError(
                f"Verilator has no gate delays, so it cannot run the {chosen.name} model. Leave "
                "out --engine, or choose another --model."
            )
        return Simulation(kernel, chosen, engine, cycle_range(cycles))

    def with_delays(self, delays: str | None) -> "Simulation":
        """For one of several models, of which some may have no use for them."""
        if delays is None:
            return self
        return replace(self, model=replace(self.model, delays=Delays.parse(delays)))

    def target(self, build: Build) -> Target:
        """To be judged: public values take the place of those that the kernel declassifies."""
        image = build_image(compile_kernel(self.kernel), build, self.engine).narrowed(self.cycles)
        return target_of(substituted(image, self.engine), build, self.model, self.engine)

    def real_target(self, build: Build) -> Target:
        target = prepare(compile_kernel(self.kernel), build, self.model, self.engine, self.cycles)
        if target.blind_spot:
            raise InputError(target.blind_spot)
        return target
