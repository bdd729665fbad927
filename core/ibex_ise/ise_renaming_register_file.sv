// SPDX-License-Identifier: Apache-2.0

// The latency core's register file. Every write goes to the idle register, which holds zero, and
// clears the register that it retires, which becomes the idle one.
//
// Of the 33 physical registers one is the constant behind x0, so five bits index the other 32.
// Reset is synchronous for the data, because it shares the clear input of an FPGA's flip-flop:
// hold it over a clock edge.
module ise_renaming_register_file (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic [4:0]  raddr_a_i,
  output logic [31:0] rdata_a_o,  // combinational
  input  logic [4:0]  raddr_b_i,
  output logic [31:0] rdata_b_o,  // combinational

  input  logic        we_i,
  input  logic [4:0]  waddr_i,
  input  logic [31:0] wdata_i     // readable from the next cycle
);

  logic [31:0][31:0] physical_q;
  logic [31:0][4:0]  index_q;  // entry 0 is unused: x0 is never looked up
  logic [4:0]        idle_q;
  logic [4:0]        retired;
  logic              write;

  assign write   = we_i && waddr_i != '0;
  assign retired = index_q[waddr_i];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      for (int i = 0; i < 32; i++) index_q[i] <= 5'(i);
      idle_q <= '0;
    end else if (write) begin
      index_q[waddr_i] <= idle_q;
      idle_q           <= retired;
    end
  end

  // The clear comes last and stands alone, so that synthesis finds the flip-flops' reset in it.
  /* verilator lint_off SYNCASYNCNET */
  always_ff @(posedge clk_i) begin
    if (write) physical_q[idle_q] <= wdata_i;
    for (int i = 0; i < 32; i++) begin
      if (!rst_ni || (write && retired == 5'(i))) physical_q[i] <= '0;
    end
  end
  /* verilator lint_on SYNCASYNCNET */

  assign rdata_a_o = raddr_a_i == '0 ? '0 : physical_q[index_q[raddr_a_i]];
  assign rdata_b_o = raddr_b_i == '0 ? '0 : physical_q[index_q[raddr_b_i]];

`ifdef LEAKLAB_ASSERTIONS
  // 32 names that cover 32 registers name each one once.
  logic [31:0] named;

  always_comb begin
    named = 32'b1 << idle_q;
    for (int i = 1; i < 32; i++) named |= 32'b1 << index_q[i];
  end

  IndexTableIsPermutation: assert property (@(posedge clk_i) disable iff (!rst_ni) &named);

  IdleRegisterIsZero: assert property (@(posedge clk_i) disable iff (!rst_ni)
    physical_q[idle_q] == '0);
`endif

endmodule
