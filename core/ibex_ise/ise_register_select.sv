// SPDX-License-Identifier: Apache-2.0

// Names one register, or none, with a flip-flop for each: no select glitches but the two that
// change.
module ise_register_select #(
  parameter bit OneHot = 1'b1  // 0 decodes after the flip-flops, and does glitch
) (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        update_i,
  input  logic [4:0]  addr_i,    // x0 is none
  output logic [31:1] select_o,  // from the next cycle on
  output logic [4:0]  addr_o     // likewise; zero if OneHot
);

  function automatic logic [31:1] decoded(logic [4:0] number);
    for (int i = 1; i < 32; i++) decoded[i] = number == 5'(i);
  endfunction

  if (OneHot) begin : g_one_hot
    (* dont_touch = "yes" *) logic [31:1] select_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni)       select_q <= '0;
      else if (update_i) select_q <= decoded(addr_i);
    end
    assign select_o = select_q;
    assign addr_o   = '0;
  end else begin : g_binary
    logic [4:0] addr_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni)       addr_q <= '0;
      else if (update_i) addr_q <= addr_i;
    end
    assign select_o = decoded(addr_q);
    assign addr_o   = addr_q;
  end

endmodule
