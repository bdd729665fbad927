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
_CONTROL, _DATAPATH, _BITWISE = "ise_isolation_control", "ise_isolated_datapath", "ise_bitwise_unit"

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
_ISOLATED = (
    # Results alone would not show the first ten.
    Mutation(
        "the gates stay open behind an instruction",
        _CONTROL,
        "enters || <<progress_i.leaves>> ||",
        "progress_i.leaves && !operands_q.shifts",
        "GatesRestWithoutAnInstruction",
    ),
    Mutation(
        "an immediate reads a register",
        _CONTROL,
        "if (<<reads_b>> || Without",
        "1'b1",
        "ImmediatesReadNoRegister",
    ),
    Mutation(
        "the adder gets a shift's operand",
        _CONTROL,
        "reads_a && <<!is_own>>,",
        "!is_bitwise",
        "OneUnitGetsTheOperands",
    ),
    Mutation(
        "the data is out during the scrub",
        _CONTROL,
        "reads_b && <<!next_op.store>>;",
        "1'b1",
        "StoreDataWaitsForItsStore",
    ),
    Mutation(
        "the destination is selected with the operands",
        _CONTROL,
        "(<<!next_op.alu>> || Without",
        "1'b1",
        "SecureResultIsStagedApart",
    ),
    Mutation(
        "loaded data reaches the write bus early",
        _CONTROL,
        "writes: <<!operands_q.scrubs>>,",
        "1'b1",
        "SecureResultIsStagedApart",
    ),
    Mutation(
        "the adder's gate is bypassed",
        _DATAPATH,
        "(<<operand_gates.ibex_a>>)",
        "1'b1",
        "ClosedGatesPassZeros",
    ),
    Mutation(
        "the store's gate is bypassed",
        _DATAPATH,
        ".enable_i(<<stores_data>>)",
        "1'b1",
        "ClosedGatesPassZeros",
    ),
    Mutation(
        "the destination is filled without clearing",
        _DATAPATH,
        "write_select[i] && <<is_writing>>)",
        "is_writing && !stall_o",
        "StagedResultReplacesZero",
    ),
    Mutation(
        "the result does not wait",
        _DATAPATH,
        "staged : <<waiting_q>>}",
        "staged | waiting_q",
        "WriteBusRestsWhileClearing",
    ),
    Mutation(
        "two registers are selected",
        "ise_register_select",
        "= <<number == 5'(i)>>;",
        "number == 5'(i) || (number == 5'd17 && i == 16)",
        "SelectsNameOneOperandOrNone",
    ),
    Mutation("mulh counts as a shift", _CONTROL, "&& <<!next[25]>>)", "1'b1"),
    Mutation("the fill is not waited for", _CONTROL, " = is_staged || <<clearing_q>>;", "1'b0"),
    Mutation("a load repeats as it fills", _DATAPATH, "<<is_past_result>> ? OPCODE", "1'b0"),
    Mutation("a gate never closes", "ise_gate", "{Width{<<enable_i>>}}", "1'b1"),
    Mutation("a group shares a select", "ise_one_hot_mux", "{<<select_i[i]>>}", "select_i[0]"),
    Mutation("x31 is not read", "ise_read_port", "|= <<groups[i]>>;", "i < 10 ? groups[i] : '0"),
    Mutation("sra shifts zeros in", _BITWISE, "= <<instr_i[30]>>;", "1'b0"),
    Mutation("a shift ignores its register", _BITWISE, ": <<register_amount>>;", "5'd0"),
    Mutation("an OR is an XOR", _BITWISE, "{<<gates_i.ands>>}", "gates_i.ands && !gates_i.xors"),
)

MUTATIONS = {"area": _AREA, "latency": _LATENCY, "isolated": _ISOLATED}


def mutation_named(name):
    """Also gives the name of its core."""
    return next(
        (core, mutation)
        for core, mutations in MUTATIONS.items()
        for mutation in mutations
        if mutation.name == name
    )
