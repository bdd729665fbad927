// SPDX-License-Identifier: Apache-2.0

// Passes a word or zeros. While the enable rests at zero, no glitch of the word gets through.
//
// The logic behind it mostly ignores the word then anyway, so an optimiser would remove the gate
// or move it. The attributes forbid that: the first to Yosys, and both to Vivado.
(* keep_hierarchy = "yes", dont_touch = "yes" *)
module ise_gate #(
  parameter int unsigned Width = 32
) (
  input  logic             enable_i,  // straight from a flip-flop
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o     // combinational
);

  assign data_o = data_i & {Width{enable_i}};

endmodule
