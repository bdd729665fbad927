// SPDX-License-Identifier: Apache-2.0

// The isolated core's registers, and all between them and Ibex. A net can show the operands and
// the overwritten values of this cycle and the last, and no other register.
module ise_isolated_datapath
  import ibex_pkg::*;
  import ise_pkg::*;
#(
  parameter bit        MemoryOps = 1'b1,
  parameter measures_t Without   = '0
) (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  progress_t   progress_i,
  input  logic [31:0] instr_i,        // in the decode stage, as its ordinary twin
  input  logic        inverts_b_i,    // it stands for andn, orn or xnor
  output logic [31:0] instr_o,        // what Ibex executes; combinational
  output logic        stall_o,        // combinational

  output logic [31:0] rdata_a_o,      // zeros unless Ibex computes on them; combinational
  output logic [31:0] rdata_b_o,
  input  logic        we_i,
  input  logic [31:0] wdata_i,

  output logic [31:0] store_data_o,   // combinational
  input  bus_req_t    req_i,
  output bus_req_t    req_o,          // combinational
  output logic        scrubs_o,       // the request is a sec.* access
  input  logic        passes_next_i   // from the scrubber
);

  /* verilator lint_off UNUSED */
  logic           stores_data;
  /* verilator lint_on UNUSED */
  logic           update, is_past_result;
  logic [4:0]     raddr_a, raddr_b, waddr;
  operand_gates_t operand_gates;
  result_gates_t  result_gates;

  ise_isolation_control #(
    .MemoryOps(MemoryOps),
    .Without  (Without)
  ) u_control (
    .clk_i,
    .rst_ni,
    .progress_i,
    .rd_i            (instr_i[11:7]),
    .we_i,
    .passes_next_i,
    .update_o        (update),
    .raddr_a_o       (raddr_a),
    .raddr_b_o       (raddr_b),
    .waddr_o         (waddr),
    .operand_gates_o (operand_gates),
    .result_gates_o  (result_gates),
    .store_data_o    (stores_data),
    .stall_o,
    .is_past_result_o(is_past_result)
  );

  // A `lui` with the same destination is a register write with no other effect.
  assign instr_o = {instr_i[31:7], is_past_result ? OPCODE_LUI : instr_i[6:0]};

  // Operands

  logic [31:1][31:0] registers;
  logic [31:0]       port_a, port_b;

  ise_read_port #(
    .OneHot(!Without.one_hot_reads)
  ) u_port_a (
    .clk_i,
    .rst_ni,
    .update_i   (update),
    .addr_i     (raddr_a),
    .registers_i(registers),
    .data_o     (port_a)
  );

  ise_read_port #(
    .OneHot(!Without.one_hot_reads)
  ) u_port_b (
    .clk_i,
    .rst_ni,
    .update_i   (update),
    .addr_i     (raddr_b),
    .registers_i(registers),
    .data_o     (port_b)
  );

  if (Without.adder_gates) begin : g_open_adder
    assign {rdata_a_o, rdata_b_o} = {port_a, port_b};
  end else begin : g_gated_adder
    ise_gate u_a (.enable_i(operand_gates.ibex_a), .data_i(port_a), .data_o(rdata_a_o));
    ise_gate u_b (.enable_i(operand_gates.ibex_b), .data_i(port_b), .data_o(rdata_b_o));
  end

  // The bus

  if (Without.store_gate) begin : g_open_store
    assign store_data_o = port_b;
  end else begin : g_gated_store
    ise_gate u_gate (.enable_i(stores_data), .data_i(port_b), .data_o(store_data_o));
  end

  // Ibex decodes these two, so they would glitch in every cycle and open the RAM's buffers.
  if (Without.request_gate) begin : g_open_request
    assign req_o = req_i;
  end else begin : g_gated_request
    logic req;

    ise_gate #(
      .Width(1)
    ) u_gate (
      .enable_i(operand_gates.requests),
      .data_i  (req_i.req),
      .data_o  (req)
    );
    always_comb begin
      req_o     = req_i;
      req_o.req = req;
      req_o.we  = operand_gates.stores;
    end
  end

  assign scrubs_o = operand_gates.scrubs;

  // Results

  logic [31:0] ibex_result, result, direct, staged, write_bus;
  logic [31:0] waiting_q, filling_q;
  logic [31:1] write_select;
  logic        writes_directly, is_writing;

  ise_gate u_ibex_result (.enable_i(result_gates.ibex), .data_i(wdata_i), .data_o(ibex_result));

  ise_bitwise_unit #(
    .GatesShifter(!Without.shifter_gate)
  ) u_bitwise (
    .gates_i (operand_gates),
    .instr_i,
    .inverts_b_i,
    .a_i     (port_a),
    .b_i     (port_b),
    .other_i (ibex_result),
    .result_o(result)
  );

  ise_gate u_direct (.enable_i(result_gates.writes), .data_i(result), .data_o(direct));

  // No mark: a glitch here shows no more than `result` does.
  assign staged = result & {32{result_gates.stages & we_i}};

  // A sec.* result passes through two registers, so that the write bus rests at zero for the
  // whole cycle in which the destination's old value is in reach of it.
  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {waiting_q, filling_q} <= '0;
    else         {waiting_q, filling_q} <= {staged, Without.resting_cycle ? staged : waiting_q};
  end

  assign write_bus = direct | filling_q;

  /* verilator lint_off PINCONNECTEMPTY */
  ise_register_select #(
    .OneHot(!Without.one_hot_writes)
  ) u_write_select (
    .clk_i,
    .rst_ni,
    .update_i(update),
    .addr_i  (waddr),
    .select_o(write_select),
    .addr_o  ()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // `we_i` glitches with the adder's operands, so a sec.* instruction writes without it.
  ise_gate #(
    .Width(1)
  ) u_write_enable (
    .enable_i(result_gates.writes || (Without.resting_cycle && result_gates.stages)),
    .data_i  (we_i),
    .data_o  (writes_directly)
  );
  assign is_writing = writes_directly || is_past_result;

  for (genvar i = 1; i < 32; i++) begin : g_registers
    logic [31:0] value_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni)                            value_q <= '0;
      else if (write_select[i] && is_writing) value_q <= write_bus;
    end
    assign registers[i] = value_q;
  end

endmodule
