"""Deliberate bugs in the extension's RTL, each of which the tests must catch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mutation:
    name: str
    module: str
    line: str
    """Enough of the source to be unique, with the expression to change in <<brackets>>."""
    wrong: str
    assertion: str | None = None
    """The assertion that must fail. Without one, the comparison with the model must."""

    def apply(self, folder, when):
        path = folder / "leaklab" / f"{self.module}.sv"
        before, _, rest = self.line.partition("<<")
        right, _, after = rest.rpartition(">>")
        source = path.read_text()
        assert source.count(before + right + after) == 1, f"'{self.name}' no longer fits the RTL"
        choice = f"({when} ? ({self.wrong}) : ({right}))"
        path.write_text(source.replace(before + right + after, before + choice + after))


_STAGE, _SCRUBBER = "ise_staged_write", "ise_bus_scrubber"
_REGISTERS, _MASKER = "ise_renaming_register_file", "ise_bus_masker"

_AREA = (
    # A test of results alone would miss most of the first five, which leak.
    Mutation(
        "rd is not cleared",
        "leaklab_core",
        ".secure_i(<<sec_op.alu>> | sec_op.load)",
        "1'b0",
        "SecureWriteReplacesZero",
    ),
    Mutation(
        "the result is written in the clearing cycle",
        _STAGE,
        "wdata_o = <<secure_i>> ? result_q",
        "filling_q",
        "SecureWriteReplacesZero",
    ),
    Mutation(
        "the staging register keeps its result",
        _STAGE,
        "wdata_i : <<'0>>;",
        "result_q",
        "StagingRegisterRestsAtZero",
    ),
    Mutation(
        "the scrub writes the data and not zero",
        _SCRUBBER,
        "bus_req_o.wdata = <<'0>>;",
        "core_req_i.wdata",
        "ScrubIsComplete",
    ),
    Mutation(
        "a load is not scrubbed",
        _SCRUBBER,
        "(state_q == Idle && <<!secure_i>>)",
        "!secure_i || !core_req_i.we",
        "SecureAccessFollowsScrub",
    ),
    Mutation("the scrub ignores the grant", _SCRUBBER, "ReadZero: if (<<granted>>)", "1'b1"),
    Mutation("a failed scrub goes unnoticed", _SCRUBBER, "state_d = <<failed_d>> ? Refuse", "1'b0"),
    Mutation("a load goes to the bus again", _STAGE, "<<filling_q>> ? OPCODE_LUI", "1'b0"),
    Mutation("the scrub uses another register", "leaklab_core", "load ? <<5'd2>> :", "5'd3"),
    Mutation(
        "a reserved encoding runs",
        "ise_decoder",
        "if (funct7_zero && <<funct3[2:1] == '0>>)",
        "!funct3[2]",
    ),
)
_LATENCY = (
    Mutation(
        "the retired register is not cleared",
        _REGISTERS,
        "(<<write>> && retired == 5'(i))",
        "1'b0",
        "IdleRegisterIsZero",
    ),
    Mutation(
        "the idle register never changes",
        _REGISTERS,
        "<= <<retired>>;",
        "idle_q",
        "IndexTableIsPermutation",
    ),
    Mutation(
        "a write to x0 is renamed",
        _REGISTERS,
        "we_i && <<waddr_i != '0>>;",
        "1'b1",
        "IndexTableIsPermutation",
    ),
    Mutation("every access takes seed 0", _MASKER, "secure_i ? <<seed_index_i>> :", "2'd0"),
    Mutation(
        "a misaligned load takes the other word's mask",
        _MASKER,
        ".address_i(<<core_req_i.we>> ?",
        "1'b1",
    ),
    Mutation(
        "every byte is unmasked with the lowest mask byte",
        _MASKER,
        "rdata ^= <<mask>>;",
        "core_req_i.be == '1 ? mask : {4{mask[7:0]}}",
    ),
    Mutation(
        "rho shifts and does not rotate",
        "ise_mask_generator",
        "| <<(lane >> (4 - offset))>>;",
        "4'b0",
    ),
    Mutation("the seed index joins the offset", "ise_decoder", "[31:30] = <<'0>>;", "op_o.seed"),
)

MUTATIONS = {"area": _AREA, "latency": _LATENCY}


def mutation_named(name):
    return next(mutation for mutation in (*_AREA, *_LATENCY) if mutation.name == name)
