"""Takes a kernel's sources to a library in which the emulator sees no shares meet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leaklab import _progress
from leaklab._errors import InputError
from leaklab.kernels.isa import Kind
from leaklab.kernels.kernel import Kernel
from leaklab.kernels.rewrite.emulation.values import Unknown
from leaklab.kernels.rewrite.library.flow import Flow, is_call, members
from leaklab.kernels.rewrite.library.frames import Frames
from leaklab.kernels.rewrite.library.guards import Guarded, Observed, with_guards
from leaklab.kernels.rewrite.library.linking import Assembled
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.outside_calls import hide_saved_registers
from leaklab.kernels.rewrite.library.program import NOP, Block, Reason, Step, clear
from leaklab.kernels.rewrite.library.zero_words import add_zero_words
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.blocks import BlockWriter
from leaklab.kernels.rewrite.repairs.draft import Draft, Setting
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Hazard, State, unknown_wires
from leaklab.kernels.rewrite.repairs.interface import library_of, signatures_of
from leaklab.kernels.rewrite.repairs.rehearsal import Rehearsal, rehearse
from leaklab.kernels.rewrite.repairs.scheduler import Scheduler
from leaklab.kernels.rewrite.repairs.survey import survey
from leaklab.kernels.rewrite.repairs.untested import Steering

_EVERYWHERE = frozenset(Hazard)
_IN_STORAGE = _EVERYWHERE - ON_WIRES
_FREE_PASSES, _MOST_PASSES = 2, 8

_FULL = Reason("moves a share or a mask")


class Repairer:
    def __init__(
        self,
        original: Original,
        cases: Sequence[Kernel],
        other_lengths: Sequence[Kernel],
        watched: frozenset[Hazard],
        folder: Path,
    ) -> None:
        """The `other_lengths` are only rehearsed, so they make no code count as tested."""
        self._original, self._watched, self._folder = original, watched, folder
        self._calls = [*cases, *other_lengths]
        self.seen = survey(original, cases)
        wider = survey(original, self._calls) if other_lengths else self.seen
        self.library = library_of(original, self.seen.reached, wider)
        self.signatures = signatures_of(original, self.library, cases)
        self._observed = Observed(wider.stack_bytes, wider.misaligned_loads)
        self._require_convention()
        hide_saved_registers(self.library, self.flow(), wider.held_at_calls)
        self._zero_words = add_zero_words(self.library, self.flow())
        self._passes, self._settled = 0, set[Block]()
        self._suspect(wider.after_verdicts, _EVERYWHERE)

    def flow(self) -> Flow:
        return Flow(self.library, self.signatures)

    def guarded(self) -> tuple[Guarded, Flow]:
        guarded = with_guards(self.library, self.flow(), self._observed)
        return guarded, Flow(guarded.library, self.signatures)

    def assemble(self) -> Assembled:
        guarded, flow = self.guarded()
        return Assembled(guarded.library, flow, self._original, self._folder)

    def protect_everything(self) -> None:
        """Each instruction that moves a share or a mask, whether or not it would leak."""
        frames, core = Frames(self.flow()), self._original.core
        for block in self.library.blocks():
            steps = []
            for step, frame in frames.of(block):
                twin = forms.twin(step.instruction, core)
                is_device = step.instruction.kind is Kind.STORE and frame.is_device(step.instruction)
                wanted = step.origin in self.seen.sensitive and not (step.reasons or is_device)
                steps.append(step.changed(twin, _FULL) if twin and wanted else step)
            block.steps = steps
        self._suspect(self.seen.sensitive, _IN_STORAGE)

    def distrust(self, suspects: Mapping[Step, frozenset[Hazard]]) -> bool:
        """Where a judge found what the emulator did not. False if none of it is news."""
        is_news = False
        for block in self.library.blocks():
            for place, step in enumerate(block.steps):
                if new := suspects.get(step, frozenset()) - step.suspect:
                    block.steps[place] = replace(step, suspect=step.suspect | new)
                    other = forms.swapped(step.instruction)
                    if Hazard.OPERANDS in new and other:
                        why = Reason(f"prevents: {Hazard.OPERANDS}")
                        block.steps[place] = block.steps[place].changed(other, why)
                    is_news = True
        return is_news

    def repair(self) -> None:
        """Each change gives other blocks other states to begin in, so it takes several passes."""
        for _ in range(_MOST_PASSES):
            with _progress.task(f"Rehearsing {self._original.kernel.name}"):
                before = self.code()
                self._pass()
                if self.code() == before:
                    return

    def code(self) -> list[object]:
        return [step.instruction for block in self.library.blocks() for step in block.steps]

    def _require_convention(self) -> None:
        for step, what in Frames(self.flow()).misuse():
            place = self._original.image.locate([step.origin])[step.origin]
            raise InputError(
                f"{self._original.kernel.name} {what}, with {place}. Keep to the RISC-V calling "
                "convention there."
            )

    def _suspect(self, origins: Iterable[int], hazards: frozenset[Hazard]) -> None:
        wanted = set(origins)
        for block in self.library.blocks():
            block.steps = [
                replace(step, suspect=step.suspect | hazards) if step.origin in wanted else step
                for step in block.steps
            ]

    def _pass(self) -> None:
        guarded, outer = self.guarded()
        linked = Assembled(guarded.library, outer, self._original, self._folder).whole()
        rehearsal = rehearse(linked, outer, self._calls)
        addresses = {
            (step.instruction.symbol, step.label): rehearsal.program.at(pc)
            for pc, step in linked.steps.items()
            if step.instruction.symbol
        }
        self.distrust(dict.fromkeys(rehearsal.over_stale, frozenset({Hazard.MEMORY})))
        flow = self.flow()
        writer = BlockWriter(flow, rehearsal, self.seen.reached if self.seen.has_one_path else set())
        words = {block: word for word in self._zero_words for block in word.blocks}
        moves, renames = self._passes < _FREE_PASSES, self._passes < _FREE_PASSES
        for block in flow.blocks:
            if block.steps and block not in self._settled:
                word = words.get(block)
                setting = Setting(self._original.core, self._watched, addresses, word and word.offset)
                scheduler = Scheduler(flow.live_out[block], may_move=moves, may_rename=renames)
                draft = writer.write(block, setting, scheduler)
                block.steps = list(draft.steps)
                if word and draft.uses_zero_word:
                    word.is_used = True
                if writer.is_untested(block):
                    self._settled.add(block)
        self._passes += 1
        if self._passes == _FREE_PASSES - 1:
            for word in [word for word in self._zero_words if not word.is_used]:
                word.remove(self.library)
                self._zero_words.remove(word)
