"""Takes a kernel's sources to a library in which the emulator sees no shares meet."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

from leaklab import _progress
from leaklab._errors import InputError
from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.emulation.machine import Decoded
from leaklab.kernels.rewrite.library.flow import Flow
from leaklab.kernels.rewrite.library.frames import Frames
from leaklab.kernels.rewrite.library.guards import Guarded, Observed, with_guards
from leaklab.kernels.rewrite.library.linking import Assembled
from leaklab.kernels.rewrite.library.markers import mark_moved
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.outside_calls import hide_saved_registers
from leaklab.kernels.rewrite.library.program import Block, Library, Reason, Step
from leaklab.kernels.rewrite.library.signatures import Signature
from leaklab.kernels.rewrite.library.zero_words import add_zero_words
from leaklab.kernels.rewrite.protections.twins import twin_of
from leaklab.kernels.rewrite.repairs.blocks import BlockWriter
from leaklab.kernels.rewrite.repairs.caution import BLIND, Caution, LeakSite, suspect
from leaklab.kernels.rewrite.repairs.draft import Setting
from leaklab.kernels.rewrite.repairs.glitch_hazards import GlitchDetector
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Detector, Hazard
from leaklab.kernels.rewrite.repairs.interface import library_of, signatures_of
from leaklab.kernels.rewrite.repairs.pipeline_hazards import PipelineCaution, PipelineDetector
from leaklab.kernels.rewrite.repairs.rehearsal import rehearse
from leaklab.kernels.rewrite.repairs.scheduler import Scheduler
from leaklab.kernels.rewrite.repairs.survey import survey

_EVERYWHERE = frozenset(Hazard)
_IN_STORAGE = _EVERYWHERE - ON_WIRES
_FREE_PASSES, _MOST_PASSES = 2, 8

_FULL = Reason("moves a share or a mask")


def _mark_public_stores(library: Library, sensitive: Container[int]) -> None:
    def is_public(step: Step) -> bool:
        store = step.instruction
        return store.kind is Kind.STORE and bool(store.symbol) and step.origin not in sensitive

    for block in library.blocks():
        block.steps = [
            replace(step, is_public=True) if is_public(step) else step for step in block.steps
        ]


class Repairer:
    def __init__(
        self,
        original: Original,
        cases: Sequence[Kernel],
        other_lengths: Sequence[Kernel],
        detector: Detector,
        moved: frozenset[int],
        folder: Path,
    ) -> None:
        """The `other_lengths` are only rehearsed, so they make no code count as tested."""
        self._original, self._folder = original, folder
        self._detector = detector
        self._cases, self._calls = cases, [*cases, *other_lengths]
        self._edges: set[tuple[Block | None, Block]] = set()
        self._turns: dict[int, set[int]] = defaultdict(set)
        self.seen = survey(original, cases)
        wider = survey(original, self._calls) if other_lengths else self.seen
        self.library = library_of(original, self.seen.reached, wider)
        self.library.compresses = original.core.isa.compresses
        mark_moved(self.library, moved)
        self.signatures = signatures_of(original, self.library, cases)
        self.needs_seeds = original.core.has_seeds and wider.uses_callers_seeds
        self._observed = Observed(
            wider.stack_bytes,
            wider.misaligned_loads,
            self.needs_seeds,
            detector.shows_units,
            shows_misaligned_load=isinstance(detector, GlitchDetector),
            has_separate_units=original.core.pipeline is not None,
            has_fence=original.core.has_fence,
        )
        self._require_convention()
        _mark_public_stores(self.library, wider.sensitive)
        hide_saved_registers(self.library, self.flow(), wider.held_at_calls)
        self._zero_words = (
            [] if original.core.has_fence else add_zero_words(self.library, self.flow())
        )
        self._settled, self._untested = set[Block](), set[int]()
        self._caution = (
            PipelineCaution(detector) if isinstance(detector, PipelineDetector) else Caution()
        )
        self._is_as_written = True
        suspect(self.library, wider.on_tags, _EVERYWHERE)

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
                twin = twin_of(step.instruction, core)
                is_device = step.instruction.kind is Kind.STORE and frame.is_observed(step)
                wanted = step.origin in self.seen.sensitive and not (step.reasons or is_device)
                steps.append(step.changed(twin, _FULL) if twin and wanted else step)
            block.steps = steps
        self._is_as_written = False
        suspect(self.library, self.seen.sensitive, _IN_STORAGE)

    def repair(self) -> None:
        """Each change gives other blocks other states to begin in, so it takes several passes."""
        self._settle(may_move=True, is_first=True)

    def answer(self, findings: Sequence[LeakSite], *, may_move: bool) -> bool:
        """For what a judge has found and the emulator has not. False if nothing is left to try.

        The code must change: tested again as it is, a weak leak could pass on another seed.
        """
        before = self.code()
        for finding in findings:
            if finding.turn:
                self._turns[finding.origin].add(finding.turn)
        while self._caution.raise_for(findings, self.library):
            self._settle(may_move=may_move, is_first=False)
            if self.code() != before:
                return True
        return False

    def exported(self) -> dict[str, Signature | None]:
        """The library's functions, by name."""
        flow = self.flow()
        symbols = (s for s in self.library.definitions if s.binding and s.label in flow.at)
        return {
            s.name: flow.signature(flow.at[s.label])
            for s in symbols
            if s.name not in self.library.markers
        }

    def untested(self) -> set[int]:
        """The instructions as written that may handle a share, and got the full protection."""
        return set(self._untested)

    def _settle(self, *, may_move: bool, is_first: bool) -> None:
        with _progress.task(f"Rehearsing {self._original.kernel.name}"):
            for number in range(_MOST_PASSES):
                before, is_free = self.code(), number < _FREE_PASSES
                self._pass(
                    may_move=may_move and is_free,
                    may_rename=is_first and is_free,
                    # Once nothing moves, one more pass has seen all that other lengths can show.
                    with_others=may_move and number <= _FREE_PASSES,
                )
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

    def _pass(self, *, may_move: bool, may_rename: bool, with_others: bool) -> None:
        observed = replace(self._observed, may_use_any_register=True)
        guarded = with_guards(self.library, self.flow(), observed)
        outer = Flow(guarded.library, self.signatures)
        linked = Assembled(guarded.library, outer, self._original, self._folder).whole()
        rehearsal = rehearse(
            linked, outer, self._calls if with_others else self._cases, self._turns
        )
        rehearsal.edges = self._edges = self._edges | rehearsal.edges
        addresses: dict[tuple[str | None, str | None], Decoded] = {
            (step.instruction.symbol, step.label): rehearsal.program.at(pc)
            for pc, step in linked.steps.items()
            if step.instruction.symbol
        }
        suspect(self.library, rehearsal.over_stale, frozenset({Hazard.MEMORY}))
        flow = self.flow()
        writer = BlockWriter(
            flow, rehearsal, self.seen.reached if self.seen.has_one_path else set()
        )
        words = {block: word for word in self._zero_words for block in word.blocks}
        for block in flow.blocks:
            if block.steps and block not in self._settled:
                word = words.get(block)
                setting = Setting(self._detector, addresses, word.offset if word else None)
                scheduler = Scheduler(
                    flow.live_out[block], may_move=may_move, may_rename=may_rename
                )
                if writer.is_untested(block):
                    self._settled.add(block)
                    self._untested |= writer.may_handle_shares(block, setting)
                draft = writer.write(block, setting, scheduler, is_first=self._is_as_written)
                block.steps = list(draft.steps)
                if any(BLIND in step.suspect for step in block.steps):
                    self._settled.add(block)
                if word and draft.uses_zero_word:
                    word.is_used = True
        self._is_as_written = False
        # A function that has not needed its word of zeros by now will seldom need it later.
        for word in [word for word in self._zero_words if not word.is_used]:
            word.remove(self.library)
            self._zero_words.remove(word)
