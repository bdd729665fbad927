// SPDX-License-Identifier: Apache-2.0

// AND and OR, so that a word whose select rests at zero reaches no net beyond its own gates.
// Three words fill one LUT for each bit. It is kept as ise_gate is.
(* keep_hierarchy = "yes", dont_touch = "yes" *)
module ise_one_hot_mux #(
  parameter int unsigned Words = 3
) (
  input  logic [Words-1:0]       select_i,  // straight from flip-flops
  input  logic [Words-1:0][31:0] words_i,
  output logic [31:0]            word_o     // combinational
);

  always_comb begin
    word_o = '0;
    for (int i = 0; i < Words; i++) word_o |= words_i[i] & {32{select_i[i]}};
  end

endmodule
