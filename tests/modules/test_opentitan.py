"""The masked AES S-boxes of OpenTitan, as of March 2021."""

from pathlib import Path

import pytest
import pythondata_misc_opentitan

import leaklab
from support.kernels import ROOT
from support.modules import argument, design
from support.tiers import every

IP = Path(pythondata_misc_opentitan.data_location) / "hw" / "ip"


def s_box(folder, name, *, clocked=False):
    handshake = {"valid": "out_req_o", "ready": "out_ack_i"} if clocked else {}
    args = [
        argument("x", "secret", "data_i", "mask_i"),
        argument("r", "random", "prd_i"),
        argument("op_i", "control", value=0),
        argument("y", "output", "data_o", "mask_o", **handshake),
        *([argument("en_i", "control", values=[1, 1, 1, 1, 1, 0])] if clocked else []),
    ]
    files = ("aes_reg_pkg", "aes_pkg", "aes_sbox_canright_pkg", name)
    rtl = {"clock": "clk_i", "reset": "rst_ni"} if clocked else {"clock": None, "reset": None}
    manifest = design(
        folder,
        "",
        args=args,
        rtl={"top": name, "cycles": None, **rtl},
        sources=[str(IP / "aes" / "rtl" / f"{file}.sv") for file in files],
        include_dirs=[str(IP / "prim" / "rtl")],
        reference=(ROOT / "kernels" / "hardware" / "reference.py").read_text() + "f = aes_sbox",
    )
    assert leaklab.prove(manifest, model="gates", jobs=1)
    return manifest


@pytest.mark.parametrize(
    "name", every(2, ["aes_sbox_canright_masked", "aes_sbox_canright_masked_noreuse"])
)
def test_canrights_masking_holds_until_gates_glitch(tmp_path, name):
    """It has no register, so the masked input and its mask reach the same multipliers."""
    (leak,) = leaklab.prove(s_box(tmp_path, name)).leaks
    assert (leak.kind, leak.cycle) == ("glitch", 0)
    assert sorted(value.signal for value in leak.values) == ["data_i", "mask_i"]
    assert len({value.bit for value in leak.values}) == 1


def test_the_dom_s_box_leaks_where_one_random_word_follows_another(tmp_path):
    """Its stages take their randomness from one port in turn. As the second stage starts, the word
    that blinded a share in the first is still leaving that port. It meets that share and the other
    one in the second stage's logic, which takes the first's result with no register between.
    """
    leak = leaklab.prove(s_box(tmp_path, "aes_sbox_dom", clocked=True)).leaks[0]
    assert (leak.kind, leak.cycle) == ("glitch", 1)
    assert "aes_dom_inverse_gf2p4" in leak.signal
    seen = {value.signal.rpartition(".")[2]: value.is_old for value in leak.values}
    assert seen == {"prd_i": True, "a_y_q": False, "b_yz0_q": False}
