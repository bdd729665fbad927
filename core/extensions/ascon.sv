// SPDX-License-Identifier: Apache-2.0

// One half of x ^ (x >>> m) ^ (x >>> n), for any of the five words of Ascon's state.
module ascon_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,    // which word
  input  logic [31:0] a_i,      // its low half
  input  logic [31:0] b_i,      // its high half
  output logic [31:0] result_o  // combinational
);

  function automatic logic [31:0] sigma(logic [63:0] word, int unsigned m, int unsigned n);
    return word[31:0] ^ 32'({word, word} >> m) ^ 32'({word, word} >> n);
  endfunction

  // Rotations commute, so the high half is the low half of the word with its halves exchanged.
  logic [63:0] x;

  assign x = op_i == AsconSigmaHi ? {a_i, b_i} : {b_i, a_i};

  always_comb begin
    unique case (imm_i[2:0])
      3'd0:    result_o = sigma(x, 19, 28);
      3'd1:    result_o = sigma(x, 61, 39);
      3'd2:    result_o = sigma(x, 1, 6);
      3'd3:    result_o = sigma(x, 10, 17);
      default: result_o = sigma(x, 7, 41);
    endcase
  end

endmodule
