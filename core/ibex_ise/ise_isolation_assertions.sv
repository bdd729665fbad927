// SPDX-License-Identifier: Apache-2.0

// What the isolated core guarantees. It stands beside `u_ibex` and `u_datapath`, and holds the
// gates to Ibex's own decoder and state.
`ifdef LEAKLAB_ASSERTIONS
module ise_isolation_assertions
  import ise_pkg::*;
(
  input logic    clk_i,
  input logic    rst_ni,
  /* verilator lint_off UNUSED */
  input sec_op_t op_i
  /* verilator lint_on UNUSED */
);

  function automatic logic is_none_or(logic [31:1] select, logic [4:0] number);
    return select == '0 || {select, 1'b0} == 32'b1 << number;
  endfunction

  operand_gates_t operands;
  result_gates_t  results;
  logic [31:1]    select_a, select_b, select_rd;
  logic           is_closed, is_illegal, is_clearing, is_past_result, has_passed_q;

  assign operands       = u_datapath.operand_gates;
  assign results        = u_datapath.result_gates;
  assign select_a       = u_datapath.u_port_a.select;
  assign select_b       = u_datapath.u_port_b.select;
  assign select_rd      = u_datapath.write_select;
  assign is_closed      = {operands, results, u_datapath.stores_data, select_a, select_b} == '0;
  assign is_illegal     = u_ibex.id_stage_i.illegal_insn_dec;
  assign is_clearing    = u_datapath.u_control.clearing_q;
  assign is_past_result = u_datapath.is_past_result;

  always_ff @(posedge clk_i) has_passed_q <= u_datapath.passes_next_i;

  // Also while an instruction that a jump skips lies in Ibex's instruction register.
  GatesRestWithoutAnInstruction: assert property (@(posedge clk_i) disable iff (!rst_ni)
    u_ibex.instr_valid_id || (is_closed && select_rd == '0));

  GatesRestAfterTheResult: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !is_past_result || is_closed);

  ClosedGatesPassZeros: assert property (@(posedge clk_i) disable iff (!rst_ni)
    (operands.ibex_a || u_datapath.rdata_a_o == '0) &&
    (operands.ibex_b || u_datapath.rdata_b_o == '0) &&
    (operands.shifts || u_datapath.u_bitwise.operand == '0) &&
    (operands.shifts_by_register || u_datapath.u_bitwise.register_amount == '0) &&
    (u_datapath.stores_data || u_datapath.store_data_o == '0));

  SelectsNameOneOperandOrNone: assert property (@(posedge clk_i) disable iff (!rst_ni)
    is_none_or(select_a, u_ibex.rf_raddr_a) &&
    is_none_or(select_b, op_i.load ? 5'd2 : u_ibex.rf_raddr_b) &&
    is_none_or(select_rd, u_ibex.rf_waddr_id));

  ImmediatesReadNoRegister: assert property (@(posedge clk_i) disable iff (!rst_ni)
    is_illegal || ((select_a == '0 || u_ibex.id_stage_i.rf_ren_a_dec) &&
                   (select_b == '0 || u_ibex.id_stage_i.rf_ren_b_dec || op_i.load)));

  OneUnitGetsTheOperands: assert property (@(posedge clk_i) disable iff (!rst_ni)
    2'(operands.ands || operands.xors) + 2'(operands.shifts || operands.shifts_by_register) +
    2'(operands.ibex_a || operands.ibex_b || operands.requests) <= 2'd1);

  StoreDataWaitsForItsStore: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !u_datapath.stores_data || (operands.stores && (!operands.scrubs || has_passed_q)));

  SecureResultIsStagedApart: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !(op_i.alu || op_i.load) || is_past_result || (select_rd == '0 && !results.writes));

  WriteBusRestsWhileClearing: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !is_clearing || u_datapath.write_bus == '0);

  StagingRegistersRestAtZero: assert property (@(posedge clk_i) disable iff (!rst_ni)
    (is_clearing || u_datapath.waiting_q == '0) && (is_past_result || u_datapath.filling_q == '0));

  logic [31:1] holds_a_value;

  for (genvar i = 1; i < 32; i++) begin : g_registers
    assign holds_a_value[i] = u_datapath.registers[i] != '0;
  end

  StagedResultReplacesZero: assert property (@(posedge clk_i) disable iff (!rst_ni)
    u_datapath.filling_q == '0 || (select_rd & holds_a_value) == '0);

  // The rest makes those inductive.

  logic [1:0] unanswered_q;
  logic       is_accessing, is_count_right;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) unanswered_q <= '0;
    else unanswered_q <= unanswered_q + 2'(u_ibex.data_req_o && u_ibex.data_gnt_i) -
                         2'(u_ibex.data_rvalid_i);
  end

  assign is_accessing = u_ibex.lsu_busy || unanswered_q != '0;

  // The states of Ibex's load-store unit have no names outside it.
  always_comb begin
    unique case (3'(u_ibex.load_store_unit_i.ls_fsm_cs))
      3'd0:    is_count_right = unanswered_q <= 2'd1;  // IDLE
      3'd2:    is_count_right = unanswered_q == 2'd1;  // WAIT_RVALID_MIS
      3'd4:    is_count_right = unanswered_q == 2'd2;  // WAIT_RVALID_MIS_GNTS_DONE
      default: is_count_right = unanswered_q == 2'd0;
    endcase
  end

  // A proof takes this from the bus, and a simulation checks it.
  ResponseFollowsRequest: assume property (@(posedge clk_i) disable iff (!rst_ni)
    !u_ibex.data_rvalid_i || unanswered_q != '0);

  IbexCountsItsRequests: assert property (@(posedge clk_i) disable iff (!rst_ni)
    is_count_right && !u_ibex.load_store_unit_i.pmp_err_q);

  InstructionRunsOrIsFlushed: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !u_ibex.instr_valid_id || u_ibex.id_stage_i.controller_run || u_ibex.instr_valid_clear);

  AccessHoldsItsInstruction: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !is_accessing || (u_ibex.id_stage_i.instr_executing && u_ibex.id_stage_i.lsu_req_dec &&
                      !u_ibex.instr_first_cycle_id));

  StagingHoldsItsInstruction: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !is_past_result || (u_datapath.we_i && !is_accessing));

  SecureGatesFollowTheDecoder: assert property (@(posedge clk_i) disable iff (!rst_ni)
    (!results.stages || op_i.alu || op_i.load) &&
    (!operands.requests || operands.scrubs == (op_i.load || op_i.store)) &&
    (!operands.scrubs || (operands.stores ? op_i.store : op_i.load)) &&
    (operands.requests || !(u_ibex.lsu_req || u_ibex.lsu_busy)));

endmodule
`endif
