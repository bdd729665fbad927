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

  logic [31:0] physical[32];
  logic [4:0]  index[32];
  logic [4:0]  idle_q;
  logic [4:0]  retired;
  logic        write;

  assign write   = we_i && waddr_i != '0;
  assign retired = index[waddr_i];

  assign index[0] = '0;  // never used: x0 is neither read from nor written to the registers
  for (genvar i = 1; i < 32; i++) begin : g_index
    logic [4:0] index_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        index_q <= 5'(i);
      end else if (write && waddr_i == 5'(i)) begin
        index_q <= idle_q;
      end
    end

    assign index[i] = index_q;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      idle_q <= '0;
    end else if (write) begin
      idle_q <= retired;
    end
  end

  /* verilator lint_off SYNCASYNCNET */
  for (genvar i = 0; i < 32; i++) begin : g_physical
    logic [31:0] value_q;

    always_ff @(posedge clk_i) begin
      if (!rst_ni || (write && retired == 5'(i))) begin
        value_q <= '0;
      end else if (write && idle_q == 5'(i)) begin
        value_q <= wdata_i;
      end
    end

    assign physical[i] = value_q;
  end
  /* verilator lint_on SYNCASYNCNET */

  assign rdata_a_o = raddr_a_i == '0 ? '0 : physical[index[raddr_a_i]];
  assign rdata_b_o = raddr_b_i == '0 ? '0 : physical[index[raddr_b_i]];

endmodule
