"""The known answers stop at two blocks, before counters wrap around and masks run on."""

from random import Random

import pytest

from leaklab.kernels.manifest.reference import reference_function
from support.ciphers import CIPHERS, run_on_host

# The tags' last eight bytes, as computed by Rhys Weatherley's lwc-finalists library.
TAGS = {
    "elephant": "919229860abf158b",
    "gift-cofb": "be29b7930dca4d2c",
    "photon-beetle": "ab6b9b72fc5f09d2",
    "romulus-n": "0b2b266be7be4149",
}


@pytest.mark.parametrize("name", TAGS)
def test_a_long_message_matches_another_implementation(name):
    """Romulus first reduces its counter at block 56."""
    lengths = {argument.name: argument.size for argument in CIPHERS[name].inputs} | {
        "ad": 77,
        "message": 917,
    }
    inputs = {key: bytes(at % 251 for at in range(length)) for key, length in lengths.items()}
    ciphertext = reference_function(CIPHERS[name])(**inputs)
    assert ciphertext[-8:].hex() == TAGS[name]
    assert run_on_host(name, 2, inputs, Random(0)) == {"ciphertext": ciphertext}
