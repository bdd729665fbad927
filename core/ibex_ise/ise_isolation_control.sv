// SPDX-License-Identifier: Apache-2.0

// Decodes each instruction as it leaves the fetch stage, so that every gate of the isolated core
// hangs on a flip-flop of its own. A gate is open only in the cycles that need it:
//
//   ordinary       operands and result, in the same cycles
//   load or store  the operands until the bus has taken them; then a load's result
//   sec.*          the operands, or a load's result; then a cycle that clears the destination
//                  with all else at rest; then one that fills it
module ise_isolation_control
  import ibex_pkg::*;
  import ise_pkg::*;
#(
  parameter bit        MemoryOps = 1'b1,
  parameter measures_t Without   = '0
) (
  input  logic           clk_i,
  input  logic           rst_ni,

  input  progress_t      progress_i,
  input  logic [4:0]     rd_i,           // of the instruction in the decode stage
  input  logic           we_i,           // it has its result
  input  logic           passes_next_i,  // the scrubber lets it through in the next cycle

  output logic           update_o,  // these hold from the next cycle on; all four combinational
  output logic [4:0]     raddr_a_o,
  output logic [4:0]     raddr_b_o,
  output logic [4:0]     waddr_o,

  output operand_gates_t operand_gates_o,
  output result_gates_t  result_gates_o,
  output logic           store_data_o,     // the gate of the store path
  output logic           stall_o,          // combinational
  output logic           is_past_result_o  // the instruction now clears or fills
);

  /* verilator lint_off UNUSED */
  logic [31:0] next;
  sec_op_t     next_op;
  /* verilator lint_on UNUSED */

  ise_decoder #(
    .MemoryOps(MemoryOps)
  ) u_decoder (
    .instr_i(progress_i.next_instr),
    .twin_o (next),
    .op_o   (next_op)
  );

  logic is_register, is_alu, is_load, is_store, is_branch, is_bitwise, is_shift, is_own;
  logic reads_a, reads_b, writes;

  assign is_register = next[6:0] == OPCODE_OP;
  assign is_alu      = (is_register && !next[25]) || next[6:0] == OPCODE_OP_IMM;
  assign is_load     = next[6:0] == OPCODE_LOAD;
  assign is_store    = next[6:0] == OPCODE_STORE;
  assign is_branch   = next[6:0] == OPCODE_BRANCH;
  assign is_bitwise  = is_alu && next[14:12] inside {3'b100, 3'b110, 3'b111};
  assign is_shift    = is_alu && next[13:12] == 2'b01;
  assign is_own      = is_bitwise || is_shift;

  assign reads_a = next[19:15] != '0 &&
                   !(next[6:0] inside {OPCODE_LUI, OPCODE_AUIPC, OPCODE_JAL, OPCODE_MISC_MEM}) &&
                   !(next[6:0] == OPCODE_SYSTEM && next[14]);
  assign reads_b = next[24:20] != '0 && (is_register || is_store || is_branch);
  assign writes  = !(is_load || is_store || is_branch);

  (* dont_touch = "yes" *) operand_gates_t operands_q;
  (* dont_touch = "yes" *) result_gates_t  result_q;
  (* dont_touch = "yes" *) logic           store_data_q;
  (* dont_touch = "yes" *) logic           past_result_q;
  operand_gates_t operands_d;
  result_gates_t  result_d;
  logic           store_data_d, clearing_q, is_staged, awaits_data;

  assign is_staged   = result_q.stages && we_i;
  assign awaits_data = progress_i.accessed && !operands_q.stores;

  assign update_o = progress_i.enters || progress_i.leaves || progress_i.accessed || is_staged;

  always_comb begin
    operands_d   = '0;
    result_d     = '0;
    raddr_a_o    = '0;
    raddr_b_o    = '0;
    waddr_o      = '0;
    store_data_d = 1'b0;
    if (progress_i.enters) begin
      operands_d = '{
        ands:               is_bitwise && next[13],
        xors:               is_bitwise && next[13:12] != 2'b11,
        shifts:             is_shift,
        shifts_by_register: is_shift && reads_b,
        ibex_a:             reads_a && !is_own,
        ibex_b:             (reads_b && !is_own && !is_store) || next_op.load,
        requests:           is_load || is_store,
        stores:             is_store,
        scrubs:             next_op.load || next_op.store
      };
      result_d = '{ibex: writes && !is_own, writes: writes && !next_op.alu, stages: next_op.alu};
      store_data_d = is_store && reads_b && !next_op.store;
      if (reads_a || Without.unread_immediates) raddr_a_o = next[19:15];
      if (reads_b || Without.unread_immediates) raddr_b_o = next[24:20];
      if (next_op.load) raddr_b_o = 5'd2;  // sp, for the scrubber
      if (writes && (!next_op.alu || Without.resting_cycle)) waddr_o = next[11:7];
    end else if (awaits_data) begin
      result_d = '{ibex: 1'b1, writes: !operands_q.scrubs, stages: operands_q.scrubs};
      if (!operands_q.scrubs || Without.resting_cycle) waddr_o = rd_i;
    end else if (is_staged) begin
      waddr_o = rd_i;
    end else if (!update_o) begin
      store_data_d = operands_q.scrubs ? operands_q.stores && passes_next_i : store_data_q;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      operands_q    <= '0;
      result_q      <= '0;
      store_data_q  <= 1'b0;
      clearing_q    <= 1'b0;
      past_result_q <= 1'b0;
    end else begin
      if (update_o) {operands_q, result_q} <= {operands_d, result_d};
      store_data_q  <= store_data_d;
      clearing_q    <= is_staged && !Without.resting_cycle;
      past_result_q <= is_staged || clearing_q;
    end
  end

  assign operand_gates_o  = operands_q;
  assign result_gates_o   = result_q;
  assign store_data_o     = store_data_q;
  assign stall_o          = is_staged || clearing_q;
  assign is_past_result_o = past_result_q;

endmodule
