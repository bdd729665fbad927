// SPDX-License-Identifier: Apache-2.0

// a * b + carry from four products of 16 bits, one a cycle, which is the pace of Ibex's own mulhu.
module multiprecision_unit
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

  // Between instructions, the low 32 bits of `sum_q` are the carry and all else is zero.
  logic [32:0] sum_q, sum_d, addend, plain_sum;
  logic [15:0] lowest_q, x, y;
  logic        multiplies;

  assign multiplies = op_i == MpMadd;
  assign plain_sum  = 33'(a_i) + 33'(b_i);

  // Steps 0 to 3 have the weights 1, 2^16, 2^16 and 2^32. mp.cadd adds its overflow times one.
  assign x      = !multiplies ? 16'(plain_sum[32]) : step_i[1] ? a_i[31:16] : a_i[15:0];
  assign y      = !multiplies ? 16'd1 : step_i[0] ? b_i[31:16] : b_i[15:0];
  assign addend = step_i[0] ? sum_q >> 16 : sum_q;
  assign sum_d  = 33'(x) * 33'(y) + addend;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      sum_q    <= '0;
      lowest_q <= '0;
    end else if (enable_i) begin
      sum_q <= op_i == MpTake ? '0 : {sum_d[32] & multiplies, sum_d[31:0]};
      if (step_i[0]) lowest_q <= step_i[1] ? '0 : sum_q[15:0];
    end
  end

  always_comb begin
    unique case (op_i)
      MpMadd:  result_o = {sum_q[15:0], lowest_q};
      MpCadd:  result_o = plain_sum[31:0];
      default: result_o = sum_q[31:0];
    endcase
  end

endmodule
