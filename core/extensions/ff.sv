// SPDX-License-Identifier: Apache-2.0

// The unit of ff.py. Every instruction ends in one Barrett reduction, and ffmul uses the
// reduction's multiplier for its product first.
module ff_unit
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

  localparam logic [12:0] Modulus = 13'd3329;
  localparam logic [15:0] Reciprocal = 16'((1 << 27) / 3329);

  logic [12:0] a, b;
  logic [14:0] sum;
  logic [25:0] product_q, unreduced;

  assign a   = a_i[12:0];
  assign b   = b_i[12:0];
  assign sum = 15'(a) + (op_i == Ffsub ? 15'd3 * 15'(Modulus) - 15'(b) : 15'(b));

  always_comb begin
    case (op_i)
      Ffmul:   unreduced = product_q;
      Ffred:   unreduced = a_i[25:0];
      default: unreduced = 26'(sum);
    endcase
  end

  logic        multiplies;
  logic [14:0] left;
  logic [15:0] right;
  logic [28:0] product;

  assign multiplies = op_i == Ffmul && !step_i[0];
  assign left       = multiplies ? 15'(a) : unreduced[25:11];
  assign right      = multiplies ? 16'(b) : Reciprocal;
  assign product    = 29'(left) * 29'(right);

  // It is zero between instructions, so one share's product never replaces another's.
  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) product_q <= '0;
    else         product_q <= enable_i && multiplies ? product[25:0] : '0;
  end

  // The dropped bits cost the quotient under 0.62, and the reciprocal's rounding under 0.37. So it
  // is at most 1 too low, and the remainder is below 2 q, for which 13 bits are enough.
  logic [12:0] quotient, remainder, less;
  logic [4:0]  thirteenfold;

  assign quotient     = product[28:16];
  assign thirteenfold = quotient[4:0] + (quotient[4:0] << 2) + (quotient[4:0] << 3);
  assign remainder    = unreduced[12:0] - quotient - {thirteenfold, 8'b0};  // q = 13 * 256 + 1
  assign less         = remainder - Modulus;
  assign result_o     = {20'b0, less[12] ? remainder[11:0] : less[11:0]};

endmodule
