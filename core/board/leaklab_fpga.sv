// SPDX-License-Identifier: Apache-2.0

// The top level for both ChipWhisperer targets. It runs straight from the scope's clock, with no
// PLL, so that sampling is synchronous at any frequency. It drives no LED, which would add noise.
module leaklab_fpga
  import ise_pkg::*;
#(
  parameter ise_variant_t Variant    = IseNone,
  parameter int unsigned  MaskRounds = 3,
  parameter logic [7:0]   BitCycles  = 8'd32
) (
  input  logic clk_i,     // HS2
  input  logic rst_ni,    // IO3: asynchronous, and pulled up
  input  logic rx_i,      // IO2
  output logic tx_o,      // IO1
  output logic trigger_o  // IO4
);

  // Configuration clears it, which gives a reset after programming too.
  logic [3:0] released_q = '0;
  logic       soc_rst_n;

  /* verilator lint_off SYNCASYNCNET */
  always_ff @(posedge clk_i) released_q <= {released_q[2:0], rst_ni};
  assign soc_rst_n = released_q[3];
  /* verilator lint_on SYNCASYNCNET */

  leaklab_board_soc #(
    .Variant   (Variant),
    .MaskRounds(MaskRounds)
  ) u_soc (
    .clk_i,
    .rst_ni      (soc_rst_n),
    .bit_cycles_i(BitCycles),
    .rx_i,
    .tx_o,
    .trigger_o
  );

endmodule
