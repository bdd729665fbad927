"""Whatever is wrong with a description is named before there is any verdict."""

import pytest

import leaklab
from leaklab.core.described.core import DescribedCore
from leaklab.core.described.description import read_description
from support.cores import STARTER, tiny_core
from support.kernels import EXAMPLE
from support.tiers import case

TOML, WRAPPER, RTL = "core.toml", "wrapper.sv", "tiny_core.sv"
WAITED = "    waited_q <= waits;\n"
BLOCK = "  always_ff @(posedge clk_i) begin\n" + WAITED


def waited(how):
    """Another way to make one flip-flop."""
    return RTL, BLOCK, f"  {how}\n  always_ff @(posedge clk_i) begin\n"


IN_THE_FILE = [
    ((TOML, 'isa = "rv32i"', 'isa = "rv64gc"'), "'isa' is 'rv64gc'"),
    ((TOML, "[retire]", "[retired]"), "Did you mean 'retire'"),
    ((TOML, '["tiny_core.sv"]', '["tiny.sv"]'), r"tiny\.sv, which is no file"),
    ((TOML, '"u_core.done"', '"u_core.done; assign x = 1"'), "'retire.done' must be one signal"),
    ((TOML, '"tiny"', '"base"'), "the name 'base' is taken"),
    ((TOML, "sources =", 'package = "os"\nsources ='), "must be a pythondata package"),
]
IN_THE_RTL = [
    case(
        (TOML, "u_core.done", "u_core.finished"), "'retire.done' names u_core.finished", long=False
    ),
    case((TOML, '["tiny_core.sv"]', "[]"), "unknown module 'tiny_core'. Add its file", long=True),
    case((TOML, "u_core.done", "u_core.rd"), "'retire.done' is too wide", long=True),
    case((TOML, "u_core.done", "u_core.Fence"), "'retire.done' never changes", long=True),
    case((WRAPPER, "trap_o ", "halt_o "), "trap_o", long=True),
    case(
        waited("always_latch if (executes_q) waited_q = data_valid_i;"),
        r"u_core.waited_q at .*tiny_core.sv:\d+ is a latch",
        long=False,
    ),
    case(waited("always_ff @(negedge clk_i) waited_q <= waits;"), "the falling edge", long=True),
    case(waited("always_ff @(posedge decodes_q) waited_q <= waits;"), "another clock", long=True),
    case(
        waited(
            "always @(posedge clk_i, posedge decodes_q)"
            " if (decodes_q) waited_q <= 0; else waited_q <= waits;"
        ),
        "waited_q .* is set asynchronously",
        long=True,
    ),
    case(waited("assign waited_q = waits;"), "a combinational loop", long=True),
    case(waited(""), "in the self-test, `lw gp", long=True),
]
IN_THE_SELF_TEST = [
    case(
        (TOML, "execute_pc_q", "decode_pc_q"),
        r"instruction 1 is `lui sp.* \[retire\] gives",
        long=False,
    ),
    case(
        (TOML, '"rv32i"', '"rv32im"'), "follows from `mul a2, a0, a1`.* take m out of", long=False
    ),
    case((TOML, '"rv32i"', '"rv32ic"'), "take c out of 'isa'", long=True),
    case((TOML, '"rv32i"', '"rv32i_zicsr"'), "take _zicsr out of 'isa'", long=True),
    case((TOML, "u_core.done", "u_core.executes_q"), "high for one cycle of each", long=True),
    case(
        (TOML, 'value = "u_core.written"', 'value = "u_core.result"'),
        r"`lw ra.*\[\[writes]]",
        long=True,
    ),
    case((TOML, '"read port B" = "u_core.port_b"', ""), "carries the second operand", long=False),
    case((TOML, "[declassify]", '[declassify]\noperand = "u_core.b_q"'), "no flip-flop", long=True),
    case((WRAPPER, "(ResetAddr))", "(TrapAddr))"), "does not start by fetching", long=True),
    case((RTL, "1'b1} << result[1:0]", "1'b1}"), "gives data_be_o = 0001, and not 0010", long=True),
    case((RTL, "a_q ^ operand", "a_q | operand"), "stores .* follows from `xor a2", long=True),
    case(
        (RTL, "= waits ||", "= (executes_q && opcode == Load) ||"), "one request of one", long=True
    ),
    case(
        (
            TOML,
            'result = "u_core.result"',
            'result = "u_core.loaded"',
        ),
        "'declassify.result' does not carry",
        long=True,
    ),
]


@pytest.mark.parametrize(("edit", "message"), [*IN_THE_FILE, *IN_THE_RTL, *IN_THE_SELF_TEST])
def test_a_wrong_description_says_what_is_wrong(tmp_path, edit, message):
    with pytest.raises(leaklab.InputError, match=f"core.toml.*{message}"):
        leaklab.check(EXAMPLE, core=tiny_core(tmp_path / "core", edit))


@pytest.mark.long
def test_retiring_in_another_stage_than_the_requests_is_refused(tmp_path):
    """Each instruction retires once and in order, a cycle late."""
    late = """logic done_q; logic [31:0] pc_q;
    always_ff @(posedge clk_i) {done_q, pc_q} <= {u_core.done, u_core.execute_pc_q};
    endmodule"""
    edits = [(TOML, "u_core.done", "done_q"), (TOML, "u_core.execute_pc_q", "pc_q")]
    core = tiny_core(tmp_path / "core", (WRAPPER, "endmodule", late), *edits)
    with pytest.raises(leaklab.InputError, match="the stage in which loads and stores make"):
        leaklab.check(EXAMPLE, core=core)


@pytest.mark.long
def test_without_wires_a_read_port_must_still_be_observed(tmp_path):
    wires = (STARTER / TOML).read_text().partition("\n[wires]")[2]
    edits = [
        (TOML, f"[wires]{wires}", ""),
        (RTL, "port_a, port_b, immediate", "port_b, immediate"),
        (RTL, "assign port_a ", "logic [15:0] upper, lower; assign {upper, lower} "),
        (RTL, "port_a, port_b}", "upper, lower, port_b}"),
    ]
    with pytest.raises(leaklab.InputError, match="no signal of 32 bits carries the first operand"):
        leaklab.check(EXAMPLE, core=tiny_core(tmp_path / "core", *edits))


@pytest.mark.long
def test_without_wires_a_multiplexer_before_a_register_is_observed(tmp_path):
    """This is no processor, so it is only read."""
    wires = (STARTER / TOML).read_text().partition("\n[wires]")[2]
    core = tiny_core(tmp_path / "core", (TOML, f"[wires]{wires}", ""))
    ports = (STARTER / RTL).read_text().partition("\n);")[0]
    body = """logic [31:0] execute_pc_q, a_q, written, result, port_a, unused; logic [4:0] rd;
    logic done, writes;
    assign {done, writes, rd, written, unused} = {fetch_data_i[6:0], ~a_q, a_q + 32'd1};
    assign {port_a, result} = {done ? 32'd0 : data_rdata_i, a_q ^ fetch_data_i};
    assign {fetch_req_o, data_req_o, data_we_o, data_be_o, trap_o} = fetch_data_i[7:0];
    assign {fetch_addr_o, data_addr_o, data_wdata_o} = {execute_pc_q, result, written};
    always_ff @(posedge clk_i) if (writes) {execute_pc_q, a_q} <= {fetch_data_i, port_a};"""
    core.with_name(RTL).write_text(f"{ports});\n{body}\nendmodule\n")
    observed = {wire.name for wire in DescribedCore.of(read_description(core)).signals.wires}
    assert observed & {"u_core.port_a", "u_core.unused"} == {"u_core.port_a"}


def test_a_header_in_another_folder_is_part_of_the_core(tmp_path):
    core = tiny_core(tmp_path / "core", (RTL, "module tiny", '`include "../a/b.v"\nmodule tiny'))
    (tmp_path / "a" / "c").mkdir(parents=True)
    (tmp_path / "a" / "b.v").write_text('`include "c/d.def"')
    keys = set()
    for text in ("`define WIDTH 1", "`define WIDTH 2"):
        (tmp_path / "a" / "c" / "d.def").write_text(text)
        keys.add(read_description(core).key)
    assert len(keys) == 2
    (tmp_path / "a" / "b.v").write_text(f'`include "{tmp_path}/a/c/d.def"')
    with pytest.raises(leaklab.InputError, match="by its name alone"):
        read_description(core)


@pytest.mark.parametrize(
    ("build", "core", "message"),
    [
        ("plain", "picorv", "Did you mean 'picorv32'"),
        ("plain", "area", "Use --build ise-area"),
        ("ise-area", "picorv32", "choose plain or flush"),
    ],
)
def test_a_core_must_exist_and_suit_the_build(build, core, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.check(EXAMPLE, build, core=core)


def test_a_missing_package_is_named(tmp_path):
    edit = (TOML, "sources =", 'package = "pythondata-cpu-absent"\nsources =')
    with pytest.raises(leaklab.ToolError, match="pip install pythondata-cpu-absent"):
        leaklab.check(EXAMPLE, core=tiny_core(tmp_path / "core", edit))
