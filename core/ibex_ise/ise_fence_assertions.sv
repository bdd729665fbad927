// SPDX-License-Identifier: Apache-2.0

// What fence.leak guarantees inside the core. It is instantiated in leaklab_core, and names Ibex's
// registers from there.
`ifdef LEAKLAB_ASSERTIONS
module ise_fence_assertions
  import ise_pkg::*;
(
  input logic        clk_i,
  input logic        rst_ni,
  input logic [31:0] instr_i,  // as fetched
  input resources_t  flush_i
);

  `define LSU u_ibex.load_store_unit_i
  `define DIVIDER u_ibex.ex_block_i.gen_multdiv_fast.multdiv_i

  // From the specification, and not from the decoder.
  logic       executes;
  resources_t named;
  /* verilator lint_off UNUSED */
  resources_t due_q;  // the RAM's buffers are outside the core
  /* verilator lint_on UNUSED */

  assign executes = (instr_i & 32'h81ff_f07f) == 32'h0000_702b && u_ibex.id_stage_i.instr_executing;
  assign named    = executes ? instr_i[30:25] : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) due_q <= '0;
    else         due_q <= named;
  end

  // With two stages, an access or a division has ended before the next instruction begins.
  // A proof takes this from Ibex, and a simulation checks it.
  FenceFindsUnitsIdle: assume property (@(posedge clk_i) disable iff (!rst_ni)
    (instr_i & 32'h81ff_f07f) != 32'h0000_702b ||
    !(`LSU.busy_o || `LSU.lsu_resp_valid_o || (executes && u_ibex.id_stage_i.stall_id)));

  OnlyNamedResourcesAreFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    flush_i == (named | resources_t'{multiplier: named.divider, default: '0}));

  AddressIsFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !due_q.address || {`LSU.addr_last_q, `LSU.rdata_offset_q} == '0);

  MisalignedLoadIsFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !due_q.misaligned || `LSU.rdata_q == '0);

  MultiplierIsFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !(due_q.multiplier || due_q.divider) || u_ibex.id_stage_i.imd_val_q[0] == '0);

  DividerIsFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !due_q.divider || {u_ibex.id_stage_i.imd_val_q[1], `DIVIDER.op_numerator_q,
                       `DIVIDER.op_quotient_q, `DIVIDER.div_by_zero_q} == '0);

  `undef LSU
  `undef DIVIDER

endmodule
`endif
