"""Every assertion in the RTL is proved by induction, and a proof can fail."""

import re

import pytest

from hardware.rig.mutations import mutation_named
from hardware.rig.proofs import Outcome, prove
from leaklab._cache import package_path
from leaklab.core.configs import AREA, CORES, FENCE, ISOLATED, LATENCY
from support.tiers import case

PROOFS = {
    (LATENCY, "ise_renaming_register_file"): {"IdleRegisterIsZero", "IndexTableIsPermutation"},
    (AREA, "ise_bus_scrubber"): {
        *("SecureAccessFollowsScrub", "ZeroIsStoredFirst", "ScrubIsComplete"),
    },
    (AREA, "leaklab_core"): {"SecureWriteReplacesZero", "StagingRegisterRestsAtZero"},
    (ISOLATED, "leaklab_core"): {
        *("GatesRestWithoutAnInstruction", "GatesRestAfterTheResult", "ClosedGatesPassZeros"),
        *("SelectsNameOneOperandOrNone", "ImmediatesReadNoRegister", "OneUnitGetsTheOperands"),
        *("StoreDataWaitsForItsStore", "SecureResultIsStagedApart", "WriteBusRestsWhileClearing"),
        *("StagingRegistersRestAtZero", "StagedResultReplacesZero", "IbexCountsItsRequests"),
        *("InstructionRunsOrIsFlushed", "AccessHoldsItsInstruction", "StagingHoldsItsInstruction"),
        "SecureGatesFollowTheDecoder",
    },
    (FENCE, "leaklab_core"): {
        *("OnlyNamedResourcesAreFlushed", "AddressIsFlushed", "MisalignedLoadIsFlushed"),
        *("MultiplierIsFlushed", "DividerIsFlushed"),
    },
}


# The others take ten seconds or more. Every simulation here checks their assertions too.
@pytest.mark.parametrize(
    ("core", "top"), [case(core.name, top, long=top != "ise_bus_scrubber") for core, top in PROOFS]
)
def test_the_assertions_hold_in_every_reachable_state(core, top, tmp_path):
    assert prove(CORES[core], top, tmp_path) == (Outcome.PROVED, PROOFS[CORES[core], top])


def test_no_assertion_lacks_a_proof():
    sources = "".join(path.read_text() for path in package_path("core").glob("*/*.sv"))
    proved = {name for assertions in PROOFS.values() for name in assertions}
    assert set(re.findall(r"(\w+): assert ", sources)) == proved


@pytest.mark.parametrize(
    "name",
    [
        case("the retired register is not cleared", long=True),
        case("the idle register never changes", long=True),
        "the scrub writes the data and not zero",
        "the staging register keeps its result",
    ],
)
def test_a_mutation_is_refuted(name, tmp_path):
    core, mutation = mutation_named(name)
    assert prove(CORES[core], mutation.module, tmp_path, mutation)[0] is Outcome.REFUTED


@pytest.mark.long
def test_a_mutation_of_the_isolated_core_is_not_proved(tmp_path):
    """No instruction runs so soon after a reset that the base case could refute it."""
    _, mutation = mutation_named("an immediate reads a register")
    assert prove(ISOLATED, "leaklab_core", tmp_path, mutation)[0] is not Outcome.PROVED
