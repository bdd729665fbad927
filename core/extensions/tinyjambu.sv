// SPDX-License-Identifier: Apache-2.0

// A funnel shift by the distances of TinyJAMBU's taps 47, 70, 85 and 91, modulo 32.
module tinyjambu_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,
  input  logic [31:0] a_i,      // the lower word
  input  logic [31:0] b_i,      // the higher word
  output logic [31:0] result_o  // combinational
);

  always_comb begin
    unique case (op_i)
      JambuFsr15: result_o = 32'({b_i, a_i} >> 15);
      JambuFsr6:  result_o = 32'({b_i, a_i} >> 6);
      JambuFsr21: result_o = 32'({b_i, a_i} >> 21);
      default:    result_o = 32'({b_i, a_i} >> 27);
    endcase
  end

endmodule
