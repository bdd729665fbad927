// SPDX-License-Identifier: Apache-2.0

// Elephant's instructions. pstep.x and pstep.y are the two halves of an exchange of bytes between
// a_i and b_i. sstep is eight S-boxes, whose output bits are then sorted into four bytes.
module elephant_unit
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

  localparam logic [15:0][3:0] Sbox = 64'h63c9_58a7_f412_0bde;

  logic [3:0][7:0] x, y, new_x, new_y, substituted;

  assign x = a_i;
  assign y = b_i;

  always_comb begin
    unique case (imm_i[2:0])
      3'd0:    {new_x, new_y} = {x[3], x[2], y[0], x[0], y[3], y[2], y[1], x[1]};
      3'd1:    {new_x, new_y} = {x[3], y[0], x[1], x[0], y[3], y[2], y[1], x[2]};
      3'd2:    {new_x, new_y} = {y[0], x[2], x[1], x[0], y[3], y[2], y[1], x[3]};
      3'd3:    {new_x, new_y} = {x[3], y[1], x[1], x[0], y[3], y[2], x[2], y[0]};
      // These are the last that x takes part in, so they also rotate it into place.
      3'd4:    {new_x, new_y} = {x[2], x[1], x[0], y[0], y[3], y[2], y[1], x[3]};
      3'd5:    {new_x, new_y} = {x[1], x[0], y[1], x[2], y[3], y[2], x[3], y[0]};
      default: {new_x, new_y} = {x[0], y[2], x[2], x[1], y[3], x[3], y[1], y[0]};
    endcase
  end

  for (genvar i = 0; i < 8; i++) begin : g_sboxes
    assign {substituted[3][i], substituted[2][i], substituted[1][i], substituted[0][i]} =
        Sbox[a_i[4*i+:4]];
  end

  always_comb begin
    unique case (op_i)
      ElephantPstepX: result_o = new_x;
      ElephantPstepY: result_o = new_y;
      default:        result_o = substituted;
    endcase
  end

endmodule
