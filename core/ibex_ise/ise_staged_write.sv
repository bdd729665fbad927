// SPDX-License-Identifier: Apache-2.0

// The area core's register write: clear the destination, then fill it a cycle later.
//
// The result waits in a register of its own, so the destination may also be a source or a load's
// base. That register is zero before and after, so no two results meet in it either.
module ise_staged_write
  import ibex_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        secure_i,  // the decode stage holds a sec.* instruction
  input  logic [31:0] instr_i,
  output logic [31:0] instr_o,   // combinational
  output logic        stall_o,   // combinational; keeps the instruction for the second cycle

  input  logic        we_i,
  input  logic [31:0] wdata_i,
  output logic [31:0] wdata_o    // combinational
);

  logic        filling_q;
  logic [31:0] result_q;

  assign stall_o = secure_i & we_i & ~filling_q;
  assign wdata_o = secure_i ? result_q : wdata_i;

  // In the second cycle Ibex runs a `lui` with the same destination: a register write with no
  // other effect, where a load would go to the bus again.
  assign instr_o = {instr_i[31:7], filling_q ? OPCODE_LUI : instr_i[6:0]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      filling_q <= 1'b0;
      result_q  <= '0;
    end else begin
      filling_q <= stall_o;
      result_q  <= stall_o ? wdata_i : '0;
    end
  end

`ifdef LEAKLAB_ASSERTIONS
  StagingRegisterRestsAtZero: assert property (@(posedge clk_i) disable iff (!rst_ni)
    filling_q || result_q == '0);
`endif

endmodule
