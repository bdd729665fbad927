// SPDX-License-Identifier: Apache-2.0

// (a <<< 5) ^ (b <<< 14), which is theta's effect on a lane when both are a column parity.
module xoodyak_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,
  input  logic [31:0] a_i,
  input  logic [31:0] b_i,
  output logic [31:0] result_o  // combinational
);

  assign result_o = {a_i[26:0], a_i[31:27]} ^ {b_i[17:0], b_i[31:18]};

endmodule
