// SPDX-License-Identifier: Apache-2.0

// A read port of the isolated core. It takes its address a cycle ahead.
module ise_read_port #(
  parameter bit OneHot = 1'b1  // 0 is a tree of multiplexers, as in Ibex
) (
  input  logic              clk_i,
  input  logic              rst_ni,

  input  logic              update_i,
  input  logic [4:0]        addr_i,
  input  logic [31:1][31:0] registers_i,
  output logic [31:0]       data_o       // combinational, from the next cycle on
);

  // Each form uses one of them.
  /* verilator lint_off UNUSED */
  logic [31:1] select;
  logic [4:0]  addr;
  /* verilator lint_on UNUSED */

  ise_register_select #(
    .OneHot(OneHot)
  ) u_select (
    .clk_i,
    .rst_ni,
    .update_i,
    .addr_i,
    .select_o(select),
    .addr_o  (addr)
  );

  if (OneHot) begin : g_one_hot
    logic [10:0][31:0] groups;

    for (genvar i = 0; i < 11; i++) begin : g_groups
      localparam int unsigned Words = i < 10 ? 3 : 1;

      ise_one_hot_mux #(
        .Words(Words)
      ) u_mux (
        .select_i(select[1+3*i+:Words]),
        .words_i (registers_i[1+3*i+:Words]),
        .word_o  (groups[i])
      );
    end

    always_comb begin
      data_o = '0;
      for (int i = 0; i < 11; i++) data_o |= groups[i];
    end
  end else begin : g_tree
    logic [31:0][31:0] words;

    assign words  = {registers_i, 32'b0};
    assign data_o = words[addr];
  end

endmodule
