// SPDX-License-Identifier: Apache-2.0

// CV32E40P without the PULP extensions and the FPU.
module cv32e40p_wrapper #(
  parameter logic [31:0] ResetAddr = '0,
  parameter logic [31:0] TrapAddr  = '0
) (
  input  logic        clk_i, rst_ni,
  output logic        fetch_req_o,
  output logic [31:0] fetch_addr_o,
  input  logic        fetch_valid_i,
  input  logic [31:0] fetch_data_i,
  output logic        data_req_o, data_we_o,
  output logic [3:0]  data_be_o,
  output logic [31:0] data_addr_o, data_wdata_o,
  input  logic        data_valid_i,
  input  logic [31:0] data_rdata_i,
  output logic        trap_o
);

  cv32e40p_core u_core (
    .clk_i,
    .rst_ni,
    .boot_addr_i        (ResetAddr),
    .mtvec_addr_i       (TrapAddr),
    .instr_req_o        (fetch_req_o),
    .instr_gnt_i        (1'b1),
    .instr_addr_o       (fetch_addr_o),
    .instr_rvalid_i     (fetch_valid_i),
    .instr_rdata_i      (fetch_data_i),
    .data_req_o,
    .data_gnt_i         (1'b1),
    .data_we_o,
    .data_be_o,
    .data_addr_o,
    .data_wdata_o,
    .data_rvalid_i      (data_valid_i),
    .data_rdata_i,
    .fetch_enable_i     (1'b1),
    .pulp_clock_en_i    (1'b0),
    .scan_cg_en_i       (1'b0),
    .dm_halt_addr_i     ('0),
    .dm_exception_addr_i('0),
    .hart_id_i          ('0),
    .apu_gnt_i          (1'b0),
    .apu_rvalid_i       (1'b0),
    .apu_result_i       ('0),
    .apu_flags_i        ('0),
    .irq_i              ('0),
    .debug_req_i        (1'b0)
  );

  assign trap_o = 1'b0;

  // The core does not keep the address of each instruction in its execute stage.
  logic        executes_q, done;
  logic [31:0] pc_q;

  assign done = executes_q && u_core.ex_ready && !u_core.data_misaligned;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      executes_q <= 1'b0;
      pc_q       <= '0;
    end else begin
      executes_q <= u_core.id_stage_i.minstret || (executes_q && !done);
      if (u_core.id_stage_i.minstret) pc_q <= u_core.pc_id;
    end
  end

endmodule
