// SPDX-License-Identifier: Apache-2.0

// The isolated core's own AND, OR, XOR and shifter. In Ibex's ALU their operands would also reach
// the adder, and through it the branch decision and most of the control logic.
module ise_bitwise_unit
  import ise_pkg::*;
#(
  parameter bit GatesShifter = 1'b1  // 0 lets it run in every cycle, and drops its result
) (
  /* verilator lint_off UNUSED */
  input  operand_gates_t gates_i,
  input  logic [31:0]    instr_i,
  input  logic           inverts_b_i,
  /* verilator lint_on UNUSED */
  input  logic [31:0]    a_i,
  input  logic [31:0]    b_i,
  input  logic [31:0]    other_i,  // the result of any other instruction, or else zero
  output logic [31:0]    result_o  // combinational
);

  function automatic logic [31:0] reversed(logic [31:0] word);
    for (int i = 0; i < 32; i++) reversed[i] = word[31-i];
  endfunction

  logic        has_immediate, is_left, is_arithmetic;
  logic [31:0] b, bitwise;

  assign has_immediate = ~instr_i[5];
  assign is_left       = ~instr_i[14];
  assign is_arithmetic = instr_i[30];

`ifdef LEAKLAB_COMPUTE
  assign b = has_immediate ? 32'($signed(instr_i[31:20])) : b_i ^ {32{inverts_b_i}};
`else
  assign b = has_immediate ? 32'($signed(instr_i[31:20])) : b_i;
`endif
  assign bitwise = (a_i & b & {32{gates_i.ands}}) | ((a_i ^ b) & {32{gates_i.xors}});

  logic [31:0] operand, shifted, shift_result;
  logic [4:0]  register_amount, amount;

  if (GatesShifter) begin : g_gated
    ise_gate u_operand (.enable_i(gates_i.shifts), .data_i(a_i), .data_o(operand));
    ise_gate #(
      .Width(5)
    ) u_amount (
      .enable_i(gates_i.shifts_by_register),
      .data_i  (b_i[4:0]),
      .data_o  (register_amount)
    );
  end else begin : g_ungated
    assign operand         = a_i;
    assign register_amount = b_i[4:0];
  end

  assign amount  = has_immediate ? instr_i[24:20] : register_amount;
  assign shifted = 32'($signed({is_arithmetic & operand[31], is_left ? reversed(operand) : operand})
                       >>> amount);
  assign shift_result = (is_left ? reversed(shifted) : shifted) &
                        {32{GatesShifter | gates_i.shifts}};

  assign result_o = bitwise | shift_result | other_i;

endmodule
