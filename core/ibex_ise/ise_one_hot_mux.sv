// SPDX-License-Identifier: Apache-2.0

// AND and OR, so that a word whose select rests at zero reaches no net beyond its own gates.
(* keep_hierarchy = "yes", dont_touch = "yes" *)
module ise_one_hot_mux (
  input  logic [31:1]       select_i,  // straight from flip-flops
  input  logic [31:1][31:0] words_i,
  output logic [31:0]       word_o     // combinational
);

  for (genvar b = 0; b < 32; b++) begin : g_bits
    logic [31:1] column;

    for (genvar i = 1; i < 32; i++) begin : g_words
      assign column[i] = words_i[i][b] & select_i[i];
    end
    assign word_o[b] = |column;
  end

endmodule
