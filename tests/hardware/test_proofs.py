"""Every assertion in the RTL is proved by induction, and a proof can fail."""

import re

import pytest

from hardware.rig.mutations import mutation_named
from hardware.rig.proofs import Outcome, prove
from leaklab._cache import package_path
from leaklab.core.configs import AREA, LATENCY
from support.tiers import case

PROOFS = {
    "ise_renaming_register_file": (LATENCY, {"IdleRegisterIsZero", "IndexTableIsPermutation"}),
    "ise_bus_scrubber": (
        AREA,
        {"SecureAccessFollowsScrub", "ZeroIsStoredFirst", "ScrubIsComplete"},
    ),
    "leaklab_core": (AREA, {"SecureWriteReplacesZero", "StagingRegisterRestsAtZero"}),
}


# The others take ten seconds each. Every simulation in this folder checks their assertions too.
@pytest.mark.parametrize("top", [case(top, long=top != "ise_bus_scrubber") for top in PROOFS])
def test_the_assertions_hold_in_every_reachable_state(top, tmp_path):
    core, assertions = PROOFS[top]
    assert prove(core, top, tmp_path) == (Outcome.PROVED, assertions)


def test_no_assertion_lacks_a_proof():
    sources = "".join(path.read_text() for path in package_path("core").glob("*/*.sv"))
    proved = {name for _, assertions in PROOFS.values() for name in assertions}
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
    mutation = mutation_named(name)
    assert prove(AREA, mutation.module, tmp_path, mutation)[0] is Outcome.REFUTED
