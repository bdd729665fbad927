// SPDX-License-Identifier: Apache-2.0

// Ibex with a write-back stage, a branch target ALU and a single-cycle multiplier.
module ibex_3stage_wrapper #(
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

  logic [4:0]  raddr_a, raddr_b, waddr;
  logic [31:0] rdata_a, rdata_b, wdata;
  logic        we;

  ibex_core #(
    .RV32M          (ibex_pkg::RV32MSingleCycle),
`ifdef BITMANIP
    .RV32B          (ibex_pkg::`BITMANIP),
`endif
    .BranchTargetALU(1'b1),
    .WritebackStage (1'b1)
  ) u_core (
    .clk_i,
    .rst_ni,
    .boot_addr_i       (TrapAddr),  // it starts 0x80 above
    .instr_req_o       (fetch_req_o),
    .instr_gnt_i       (1'b1),
    .instr_addr_o      (fetch_addr_o),
    .instr_rvalid_i    (fetch_valid_i),
    .instr_rdata_i     (fetch_data_i),
    .instr_err_i       (1'b0),
    .data_req_o,
    .data_gnt_i        (1'b1),
    .data_we_o,
    .data_be_o,
    .data_addr_o,
    .data_wdata_o,
    .data_rvalid_i     (data_valid_i),
    .data_rdata_i,
    .data_err_i        (1'b0),
    .rf_raddr_a_o      (raddr_a),
    .rf_raddr_b_o      (raddr_b),
    .rf_rdata_a_ecc_i  (rdata_a),
    .rf_rdata_b_ecc_i  (rdata_b),
    .rf_we_wb_o        (we),
    .rf_waddr_wb_o     (waddr),
    .rf_wdata_wb_ecc_o (wdata),
    .fetch_enable_i    (ibex_pkg::IbexMuBiOn),
    .hart_id_i         ('0),
    .irq_software_i    (1'b0),
    .irq_timer_i       (1'b0),
    .irq_external_i    (1'b0),
    .irq_fast_i        ('0),
    .irq_nm_i          (1'b0),
    .debug_req_i       (1'b0),
    .ic_tag_rdata_i    ('{default: '0}),
    .ic_data_rdata_i   ('{default: '0}),
    .ic_scr_key_valid_i(1'b0)
  );

  ibex_register_file_ff u_registers (
    .clk_i,
    .rst_ni,
    .test_en_i       (1'b0),
    .dummy_instr_id_i(1'b0),
    .dummy_instr_wb_i(1'b0),
    .raddr_a_i       (raddr_a),
    .rdata_a_o       (rdata_a),
    .raddr_b_i       (raddr_b),
    .rdata_b_o       (rdata_b),
    .we_a_i          (we),
    .waddr_a_i       (waddr),
    .wdata_a_i       (wdata)
  );

  assign trap_o = 1'b0;

endmodule
