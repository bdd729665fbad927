// SPDX-License-Identifier: Apache-2.0

// Stands between Ibex and the rest of the core, and runs the compute extension's instructions.
// Whatever combines bits gets zeros while it is idle, so other code leaves nothing in it.
//
// On the isolated core, the operands are those of Ibex's adder, which are behind gates that do not
// glitch, and so is the way from the result to the registers.
module compute_stage
  import ibex_pkg::*;
  import compute_pkg::*;
  import custom_pkg::*;
#(
  parameter bit SecureForms = 1'b1,
  parameter bit Isolated    = 1'b0   // the core has its own bitwise unit
) (
  /* verilator lint_off UNUSED */
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        we_i,           // Ibex executes the instruction in this cycle
  /* verilator lint_on UNUSED */

  input  logic [31:0] next_instr_i,   // in the fetch stage
  output logic [31:0] next_twin_o,    // all outputs are combinational
  input  logic [31:0] instr_i,        // in the decode stage
  output logic [31:0] twin_o,
  input  logic [6:0]  executed_i,     // the opcode that Ibex gets in the end

  input  logic [31:0] a_i,
  input  logic [31:0] b_i,
  output logic        inverts_b_o,    // for the bitwise unit
  output logic        computes_o,     // the result replaces the ALU's
  output logic [31:0] result_o,
  output logic        busy_o          // it comes in a later cycle
);

  bitmanip_op_t decoded, bitmanip;
  logic         is_custom, has_operands, uses_custom;

  /* verilator lint_off PINCONNECTEMPTY */
  compute_decoder #(
    .SecureForms(SecureForms)
  ) u_next_decoder (
    .instr_i   (next_instr_i),
    .twin_o    (next_twin_o),
    .bitmanip_o(),
    .custom_o  ()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  compute_decoder #(
    .SecureForms(SecureForms)
  ) u_decoder (
    .instr_i,
    .twin_o,
    .bitmanip_o(decoded),
    .custom_o  (is_custom)
  );

  // While a protected form clears and fills its destination, Ibex runs a `lui`.
  assign has_operands = executed_i != OPCODE_LUI;
  assign inverts_b_o  = decoded.inverts;

  always_comb begin
    bitmanip = has_operands ? decoded : '0;
    if (Isolated) bitmanip.inverts = 1'b0;
  end

  assign uses_custom = has_operands && is_custom;
  assign computes_o  = bitmanip != '0 || uses_custom;

  logic [31:0] bitmanip_result, custom_result;

  compute_bitmanip u_bitmanip (
    .op_i    (bitmanip),
    .instr_i,
    .a_i,
    .b_i,
    .result_o(bitmanip_result)
  );

  assign result_o = bitmanip_result | custom_result;

`ifdef LEAKLAB_CUSTOM_UNIT
  logic [31:0] custom_a, custom_b, unit_result;
  logic [3:0]  row;
  logic [2:0]  step_q;
  logic        enable, is_last;

  assign row     = {instr_i[13:12], instr_i[31:30]};
  assign enable  = uses_custom && we_i;
  assign is_last = LastSteps == '0 || step_q == LastSteps[row];
  assign busy_o  = enable && !is_last;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) step_q <= '0;
    else         step_q <= busy_o ? step_q + 3'd1 : '0;
  end

  assign {custom_a, custom_b} = {a_i, b_i} & {64{uses_custom}};

  `LEAKLAB_CUSTOM_UNIT u_custom (
    .clk_i,
    .rst_ni,
    .enable_i(enable),
    .step_i  (step_q),
    .op_i    (custom_op_e'(row)),
    .imm_i   (instr_i[29:25]),
    .a_i     (custom_a),
    .b_i     (custom_b),
    .result_o(unit_result)
  );

  assign custom_result = unit_result & {32{uses_custom && is_last}};
`else
  assign custom_result = '0;
  assign busy_o        = 1'b0;
`endif

endmodule
