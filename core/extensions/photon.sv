// SPDX-License-Identifier: Apache-2.0

// PHOTON's one instruction. It takes nibble imm_i of b_i through the S-box, multiplies it by that
// column of MixColumnSerial's matrix, and adds the eight products to a_i.
module photon_unit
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

  localparam logic [15:0][3:0] Sbox = 64'h2174_8fe3_da09_b65c;

  // Matrix[column][row], so the last entry comes first.
  localparam logic [7:0][7:0][3:0] Matrix = {
    32'h3e6d_e926, 32'h219e_fd55, 32'ha1c5_d478, 32'h534e_c972,
    32'haafd_1ddb, 32'hd259_5d82, 32'h12ec_6494, 32'hfc9f_14c2
  };

  // Modulo x^4 + x + 1.
  function automatic logic [3:0] times(logic [3:0] a, logic [3:0] b);
    times = '0;
    for (int i = 3; i >= 0; i--) begin
      times = {times[2:1], times[0] ^ times[3], times[3]} ^ (a & {4{b[i]}});
    end
  endfunction

  logic [3:0]           substituted;
  logic [7:0][7:0][3:0] products;

  assign substituted = Sbox[b_i[4*imm_i[2:0]+:4]];

  // Products by constants are at most an XOR of four bits, so all 64 cost less than 8 multipliers.
  for (genvar column = 0; column < 8; column++) begin : g_columns
    for (genvar row = 0; row < 8; row++) begin : g_rows
      assign products[column][row] = times(substituted, Matrix[column][row]);
    end
  end

  assign result_o = a_i ^ products[imm_i[2:0]];

endmodule
