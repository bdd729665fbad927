"""The names and roles of Ibex's signals, with each register file and each bus."""

from dataclasses import replace
from functools import cache

from leaklab.core.registers import REGISTER_NAMES
from leaklab.core.signals import Datapath, Group, Probe, RetirePort, Signals, Writer

_CORE = "u_soc.u_core"
_FETCH = f"{_CORE}.u_ibex.if_stage_i"
_PREFETCH = f"{_FETCH}.gen_prefetch_buffer.prefetch_buffer_i"
_DECODE = f"{_CORE}.u_ibex.id_stage_i"
_MULTDIV = f"{_CORE}.u_ibex.ex_block_i.gen_multdiv_fast.multdiv_i"
_LSU = f"{_CORE}.u_ibex.load_store_unit_i"
_CSRS = f"{_CORE}.u_ibex.cs_registers_i"

# Name, scope, and the signals that make up one probe.
_IBEX = [
    *((f"fetch queue {i}", _PREFETCH, f"fifo_i.rdata_q[{i}]") for i in range(3)),
    ("fetch queue address", _PREFETCH, "fifo_i.instr_addr_q"),
    ("fetch address", _PREFETCH, "fetch_addr_q"),
    ("stalled fetch address", _PREFETCH, "stored_addr_q"),
    (
        "prefetch control",
        _PREFETCH,
        "fifo_i.valid_q fifo_i.err_q valid_req_q discard_req_q rdata_outstanding_q "
        "branch_discard_q",
    ),
    ("instruction register", _FETCH, "instr_rdata_id_o"),
    ("ALU's instruction register", _FETCH, "instr_rdata_alu_id_o"),
    ("program counter", _FETCH, "pc_id_o"),
    (
        "fetch control",
        _FETCH,
        "instr_rdata_c_id_o instr_is_compressed_id_o illegal_c_insn_id_o instr_fetch_err_o "
        "instr_fetch_err_plus2_o instr_valid_id_q instr_new_id_q",
    ),
    (
        "decode control",
        _DECODE,
        "id_fsm_q branch_jump_set_done_q g_branch_set_flop.branch_set_raw_q",
    ),
    (
        "controller",
        f"{_DECODE}.controller_i",
        "ctrl_fsm_cs nmi_mode_q do_single_step_q debug_mode_q enter_debug_mode_prio_q "
        "debug_cause_q load_err_q store_err_q exc_req_q illegal_insn_q",
    ),
    ("partial product or remainder", _DECODE, "imd_val_q[0][31:0]"),
    ("divisor", _DECODE, "imd_val_q[1][31:0]"),
    ("partial product's top bits", _DECODE, "imd_val_q[0][33:32] imd_val_q[1][33:32]"),
    ("dividend", _MULTDIV, "op_numerator_q"),
    ("quotient", _MULTDIV, "op_quotient_q"),
    (
        "multiply and divide control",
        _MULTDIV,
        "div_counter_q md_state_q div_by_zero_q gen_mult_fast.mult_state_q",
    ),
    ("data address register", _LSU, "addr_last_q"),
    ("misaligned load register", _LSU, "rdata_q"),
    (
        "load and store control",
        _LSU,
        "ls_fsm_cs handle_misaligned_q pmp_err_q lsu_err_q rdata_offset_q data_type_q "
        "data_sign_ext_q data_we_q",
    ),
    ("mcycle", _CSRS, "mcycle_counter_i.counter_q[31:0]"),
    ("mcycleh", _CSRS, "mcycle_counter_i.counter_q[63:32]"),
    ("minstret", _CSRS, "minstret_counter_i.counter_q[31:0]"),
    ("minstreth", _CSRS, "minstret_counter_i.counter_q[63:32]"),
    *(
        (csr, _CSRS, f"u_{csr}_csr.rdata_q")
        for csr in ("mscratch", "mepc", "mtval", "mtvec", "mstack_epc")
    ),
    *((csr, _CSRS, f"u_{csr}_csr.rdata_q") for csr in ("dcsr", "depc", "dscratch0", "dscratch1")),
    (
        "mstatus, mie or mcause",
        _CSRS,
        "u_mstatus_csr.rdata_q u_mie_csr.rdata_q u_mcause_csr.rdata_q",
    ),
    (
        "other CSRs",
        _CSRS,
        "priv_lvl_q mcountinhibit_q u_cpuctrlsts_part_csr.rdata_q u_mstack_csr.rdata_q "
        "u_mstack_cause_csr.rdata_q",
    ),
]


_WRITERS = {
    "read buffer": Writer.LOAD,
    "write buffer": Writer.STORE,
    "data address register": Writer.ACCESS,
    "misaligned load register": Writer.LOAD,
    "load and store control": Writer.ACCESS,
    "partial product or remainder": Writer.PRODUCT,
    "partial product's top bits": Writer.PRODUCT,
    "divisor": Writer.PRODUCT,
    "dividend": Writer.PRODUCT,
    "quotient": Writer.PRODUCT,
}


_WIRES = {
    "read port A": f"{_CORE}.rf_rdata_a",
    "read port B": f"{_CORE}.rf_rdata_b",
    "ALU operand A": f"{_CORE}.u_ibex.alu_operand_a_ex",
    "ALU operand B": f"{_CORE}.u_ibex.alu_operand_b_ex",
    "ALU result": f"{_CORE}.u_ibex.result_ex",
    "write-back bus": f"{_CORE}.rf_wdata",
    "store data bus": "u_soc.data.wdata",
}
_DATAPATH = Datapath(
    result=("ibex_core", _WIRES["ALU result"]),
    operand=("leaklab_core", _WIRES["read port B"]),
    sum=("ibex_core", f"{_CORE}.u_ibex.alu_adder_result_ex"),
)
_RETIRE = RetirePort(
    pc=f"{_CORE}.u_ibex.pc_id",
    done=f"{_CORE}.u_ibex.instr_id_done",
    writes=f"{_CORE}.rf_we",
    rd=f"{_CORE}.rf_waddr",
    result=f"{_CORE}.rf_wdata",
)

# Isolated registers have their own read ports, bitwise unit and write bus around Ibex's.
_ISOLATED = f"{_CORE}.g_isolated.u_datapath"
_ISOLATED_WIRES = _WIRES | {
    "read port A": f"{_ISOLATED}.port_a",
    "read port B": f"{_ISOLATED}.port_b",
    "adder result": _WIRES["ALU result"],
    "ALU result": f"{_ISOLATED}.result",
    "write-back bus": f"{_ISOLATED}.write_bus",
}
_ISOLATED_DATAPATH = _DATAPATH._replace(
    result=("ise_isolated_datapath", _ISOLATED_WIRES["ALU result"]),
    operand=("ise_isolated_datapath", _ISOLATED_WIRES["read port B"]),
)
_ISOLATED_RETIRE = replace(
    _RETIRE,
    writes=f"({_RETIRE.writes} && {_ISOLATED}.write_select != '0)",
    result=_ISOLATED_WIRES["write-back bus"],
)


def _probe(
    name: str, scope: str, signals: str, group: Group = Group.PIPELINE, writer: Writer | None = None
) -> Probe:
    expression = "{" + ", ".join(f"{scope}.{signal}" for signal in signals.split()) + "}"
    return Probe(name, group, expression, writer or _WRITERS.get(name, Writer.OTHER))


_DIRECT = [
    _probe(name, f"{_CORE}.g_direct.u_registers", f"g_rf_flops[{i}].rf_reg_q", Group.REGISTERS)
    for i, name in enumerate(REGISTER_NAMES[1:], start=1)
]
_STAGE, _RENAMED = f"{_CORE}.g_direct.g_staged.u_write", f"{_CORE}.g_renamed.u_registers"
_INDICES = ["idle_q", *(f"index_q[{i}]" for i in range(32))]
_REGISTERS = {
    "PLAIN": _DIRECT,
    "CLEARED": [
        *_DIRECT,
        _probe("staged result", _STAGE, "result_q", Group.REGISTERS),
        _probe("staged write control", _STAGE, "filling_q"),
    ],
    "ISOLATED": [
        *(
            _probe(name, _ISOLATED, f"g_registers[{i}].value_q", Group.REGISTERS)
            for i, name in enumerate(REGISTER_NAMES[1:], start=1)
        ),
        _probe("waiting result", _ISOLATED, "waiting_q", Group.REGISTERS),
        _probe("staged result", _ISOLATED, "filling_q", Group.REGISTERS),
    ],
    "RENAMED": [
        *(
            _probe(
                f"physical register {i}",
                _RENAMED,
                f"physical_q[{i}]",
                Group.REGISTERS,
                Writer.RESULT,
            )
            for i in range(32)
        ),
        *(
            _probe("register index table", _RENAMED, " ".join(_INDICES[first : first + 6]))
            for first in range(0, len(_INDICES), 6)
        ),
    ],
}
_SCRUBBER, _MASKER = f"{_CORE}.g_unmasked.g_scrubbed.u_bus", f"{_CORE}.g_masked.u_bus"
_BUSES = {
    "PLAIN": [],
    "SCRUBBED": [_probe("bus scrubber", _SCRUBBER, "state_q pending_q failed_q")],
    "MASKED": [
        _probe(f"mask seed {i}", _MASKER, f"seed_q[{i}]", writer=Writer.SEED) for i in range(4)
    ],
}


@cache
def with_parts(registers: str, bus: str) -> Signals:
    """Each part is the name of a member of `Registers` or `Bus`."""
    flip_flops = (
        _probe("read buffer", "u_soc", "read_buffer_q", Group.BUFFERS),
        _probe("write buffer", "u_soc", "write_buffer_q", Group.BUFFERS),
        *_REGISTERS[registers],
        *_BUSES[bus],
        *(_probe(*row) for row in _IBEX),
    )
    nets, retire, datapath = (
        (_ISOLATED_WIRES, _ISOLATED_RETIRE, _ISOLATED_DATAPATH)
        if registers == "ISOLATED"
        else (_WIRES, _RETIRE, _DATAPATH)
    )
    wires = (
        *(Probe(name, Group.DATAPATH, wire, Writer.EVERY_CYCLE) for name, wire in nets.items()),
        Probe("load data bus", Group.DATAPATH, "u_soc.read_buffer_q", Writer.LOAD),
    )
    # Outside are the bus handshakes, the fetched word and the pins.
    return Signals(flip_flops, wires, retire, datapath, outside=r"u_soc\.\w+_q")
