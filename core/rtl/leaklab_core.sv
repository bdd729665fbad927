// SPDX-License-Identifier: Apache-2.0

// Ibex (RV32IMC, fast multiplier, two stages, no PMP, no cache) with its register file and, for
// Variant other than IseNone, the extension. The extension needs the patched Ibex sources and the
// macro LEAKLAB_ISE_HOOKS. The macro LEAKLAB_ASSERTIONS turns on the assertions of its guarantees.
// The macro LEAKLAB_COMPUTE adds a compute extension, to any variant.
module leaklab_core
  import ibex_pkg::*;
  import ise_pkg::*;
#(
  parameter ise_variant_t Variant    = IseNone,
  parameter bit           MemoryOps  = 1'b1,  // 0 leaves out sec.* loads and stores (class 2)
  parameter int unsigned  MaskRounds = 3,     // Keccak rounds behind a masked bus
  parameter measures_t    Without    = '0,    // what isolated registers leave out
  parameter bit           ResetAll   = 1'b0   // also reset Ibex's pipeline registers
) (
  input  logic        clk_i,
  input  logic        rst_ni,       // hold low over a clock edge
  input  logic [31:0] boot_addr_i,  // exceptions enter here, and execution starts at +0x80

  output logic        instr_req_o,
  output logic [31:0] instr_addr_o,
  input  logic        instr_gnt_i,
  input  logic        instr_rvalid_i,
  input  logic        instr_err_i,
  input  logic [31:0] instr_rdata_i,

  output bus_req_t    data_req_o,
  input  bus_rsp_t    data_rsp_i,
  output bus_flush_t  data_flush_o,  // combinational; always zero without the fence

  input  logic        irq_software_i,
  input  logic        irq_timer_i,
  input  logic        irq_external_i
);

  localparam ise_registers_e Registers = Variant.registers;
  localparam ise_bus_e Bus = MemoryOps ? Variant.bus : BusPlain;

  bus_req_t    ibex_req, core_req;
  bus_rsp_t    ibex_rsp;
  logic [31:0] rf_rdata_a, rf_rdata_b, rf_wdata;
  logic        rf_we;

  // Each variant uses some of the hooks only.
  /* verilator lint_off UNUSED */
  /* verilator lint_off UNDRIVEN */
  crash_dump_t crash_dump;
  logic [4:0]  rf_raddr_a, rf_raddr_b, raddr_b, rf_waddr;
  logic [31:0] fetched_instr, executed_instr, twin_instr;
  resources_t  flush;
  sec_op_t     sec_op;
  logic        stall;
  csr_op_e     csr_op;
  logic        csr_op_en, csr_hit;
  logic [31:0] csr_wdata, csr_rdata;
  logic        uses_multdiv, stores, scrubs, passes_next;
  logic [31:0] store_data;
  progress_t   progress;
  logic [2:0][31:0] operands, gated_operands;
  logic [31:0] ibex_instr, computed;
  progress_t   ibex_progress;
  logic        ibex_we, ibex_stall, computes, inverts_b;
  /* verilator lint_on UNDRIVEN */
  /* verilator lint_on UNUSED */

  /* verilator lint_off PINCONNECTEMPTY */
  ibex_core #(
    .RV32M   (RV32MFast),
    .ResetAll(ResetAll)
  ) u_ibex (
    .clk_i,
    .rst_ni,
    .hart_id_i('0),
    .boot_addr_i,

`ifdef LEAKLAB_ISE_HOOKS
    .ise_instr_o    (ibex_instr),
    .ise_instr_i    (executed_instr),
    .ise_stall_i    (ibex_stall),
    .ise_csr_op_o   (csr_op),
    .ise_csr_op_en_o(csr_op_en),
    .ise_csr_wdata_o(csr_wdata),
    .ise_csr_hit_i  (csr_hit),
    .ise_csr_rdata_i(csr_rdata),
    .ise_multdiv_o  (uses_multdiv),
    .ise_store_o    (stores),
    .ise_operands_o (operands),
    .ise_operands_i (gated_operands),
    .ise_progress_o (ibex_progress),
    .ise_bitwise_i  (Registers == RegistersIsolated),
    .ise_flush_i    (flush[5:2]),
`endif
`ifdef LEAKLAB_COMPUTE
    .ise_computes_i (computes),
    .ise_result_i   (computed),
`endif

    .instr_req_o,
    .instr_gnt_i,
    .instr_rvalid_i,
    .instr_addr_o,
    .instr_rdata_i,
    .instr_err_i,

    .data_req_o   (ibex_req.req),
    .data_we_o    (ibex_req.we),
    .data_be_o    (ibex_req.be),
    .data_addr_o  (ibex_req.addr),
    .data_wdata_o (ibex_req.wdata),
    .data_gnt_i   (ibex_rsp.gnt),
    .data_rvalid_i(ibex_rsp.rvalid),
    .data_err_i   (ibex_rsp.err),
    .data_rdata_i (ibex_rsp.rdata),

    .rf_raddr_a_o     (rf_raddr_a),
    .rf_raddr_b_o     (rf_raddr_b),
    .rf_waddr_wb_o    (rf_waddr),
    .rf_we_wb_o       (ibex_we),
    .rf_wdata_wb_ecc_o(rf_wdata),
    .rf_rdata_a_ecc_i (rf_rdata_a),
    .rf_rdata_b_ecc_i (rf_rdata_b),

    .irq_software_i,
    .irq_timer_i,
    .irq_external_i,
    .irq_fast_i    ('0),
    .irq_nm_i      (1'b0),
    .debug_req_i   (1'b0),
    .fetch_enable_i(IbexMuBiOn),
    .crash_dump_o  (crash_dump),

    .ic_tag_rdata_i    ('{default: '0}),
    .ic_data_rdata_i   ('{default: '0}),
    .ic_scr_key_valid_i(1'b0),

    .ic_tag_req_o(), .ic_tag_write_o(), .ic_tag_addr_o(), .ic_tag_wdata_o(),
    .ic_data_req_o(), .ic_data_write_o(), .ic_data_addr_o(), .ic_data_wdata_o(),
    .ic_scr_key_req_o(), .dummy_instr_id_o(), .dummy_instr_wb_o(), .irq_pending_o(),
    .double_fault_seen_o(), .alert_minor_o(), .alert_major_internal_o(), .alert_major_bus_o(),
    .core_busy_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

`ifndef LEAKLAB_ISE_HOOKS
  if (Variant != IseNone) begin : g_no_hooks
    $fatal(1, "The extension is not connected. Define LEAKLAB_ISE_HOOKS, and use the patched Ibex.");
  end
`endif

`ifdef LEAKLAB_COMPUTE
  logic [31:0] next_twin;
  logic        is_busy;

  compute_stage #(
    .SecureForms(Registers != RegistersPlain),
    .Isolated   (Registers == RegistersIsolated)
  ) u_compute (
    .clk_i,
    .rst_ni,
    .we_i        (ibex_we),
    .next_instr_i(ibex_progress.next_instr),
    .next_twin_o (next_twin),
    .instr_i     (ibex_instr),
    .twin_o      (fetched_instr),
    .executed_i  (executed_instr[6:0]),
    .a_i         (rf_rdata_a),
    .b_i         (rf_rdata_b),
    .inverts_b_o (inverts_b),
    .computes_o  (computes),
    .result_o    (computed),
    .busy_o      (is_busy)
  );

  assign progress   = {next_twin, ibex_progress[2:0]};
  assign rf_we      = ibex_we && !is_busy;
  assign ibex_stall = stall || is_busy;
`else
  assign fetched_instr = ibex_instr;
  assign progress      = ibex_progress;
  assign rf_we         = ibex_we;
  assign ibex_stall    = stall;
  assign inverts_b     = 1'b0;
`endif

  if (Registers != RegistersPlain || Variant.bus != BusPlain) begin : g_decoder
    ise_decoder #(
      .MemoryOps(Bus != BusPlain)
    ) u_decoder (
      .instr_i(fetched_instr),
      .twin_o (twin_instr),
      .op_o   (sec_op)
    );
  end else if (Variant.fence) begin : g_fence
    assign sec_op = '0;

    ise_fence u_fence (
      .instr_i   (fetched_instr),
      .twin_o    (twin_instr),
      .executes_i(rf_we),
      .flush_o   (flush)
    );

`ifdef LEAKLAB_ASSERTIONS
    ise_fence_assertions u_assertions (.clk_i, .rst_ni, .instr_i(fetched_instr), .flush_i(flush));
`endif
  end else begin : g_no_decoder
    assign twin_instr = fetched_instr;
    assign sec_op     = '0;
  end

  if (!Variant.fence) begin : g_no_fence
    assign flush = '0;
  end else if (Variant != IseFence) begin : g_fence_and_more
    $fatal(1, "The fence goes with plain registers and a plain bus. Choose IseFence.");
  end

  assign data_flush_o = flush.ram;

  // Ibex hands both read ports to the multiplier, the divider and the store path in every cycle.
  assign gated_operands = {store_data, operands[1:0] & {64{uses_multdiv | !Variant.isolated}}};

  // Registers

  // A load leaves the second read port free, so it fetches sp for the scrubber.
  assign raddr_b = Bus == BusScrubbed && sec_op.load ? 5'd2 : rf_raddr_b;

  if (Registers inside {RegistersPlain, RegistersRenamed}) begin : g_single_cycle
    assign executed_instr = twin_instr;
    assign stall          = 1'b0;
  end

  if (Registers != RegistersIsolated) begin : g_decoded_gates
    assign store_data = operands[2] & {32{stores | !Variant.isolated}};
    assign core_req   = ibex_req;
    assign scrubs     = sec_op.load | sec_op.store;
  end

  if (Registers == RegistersIsolated) begin : g_isolated
    ise_isolated_datapath #(
      .MemoryOps(Bus != BusPlain),
      .Without  (Without)
    ) u_datapath (
      .clk_i,
      .rst_ni,
      .progress_i   (progress),
      .instr_i      (twin_instr),
      .inverts_b_i  (inverts_b),
      .instr_o      (executed_instr),
      .stall_o      (stall),
      .rdata_a_o    (rf_rdata_a),
      .rdata_b_o    (rf_rdata_b),
      .we_i         (rf_we),
      .wdata_i      (rf_wdata),
      .store_data_o (store_data),
      .req_i        (ibex_req),
      .req_o        (core_req),
      .scrubs_o     (scrubs),
      .passes_next_i(passes_next)
    );

`ifdef LEAKLAB_ASSERTIONS
    if (Without == '0) begin : g_assertions
      ise_isolation_assertions u_assertions (.clk_i, .rst_ni, .op_i(sec_op));
    end
`endif
  end else if (Registers == RegistersRenamed) begin : g_renamed
    ise_renaming_register_file u_registers (
      .clk_i,
      .rst_ni,
      .raddr_a_i(rf_raddr_a),
      .rdata_a_o(rf_rdata_a),
      .raddr_b_i(raddr_b),
      .rdata_b_o(rf_rdata_b),
      .we_i     (rf_we),
      .waddr_i  (rf_waddr),
      .wdata_i  (rf_wdata)
    );
  end else begin : g_direct
    logic [31:0] wdata;

    if (Registers == RegistersCleared) begin : g_staged
      ise_staged_write u_write (
        .clk_i,
        .rst_ni,
        .secure_i(sec_op.alu | sec_op.load),
        .instr_i (twin_instr),
        .instr_o (executed_instr),
        .stall_o (stall),
        .we_i    (rf_we),
        .wdata_i (rf_wdata),
        .wdata_o (wdata)
      );
    end else begin : g_unstaged
      assign wdata = rf_wdata;
    end

    /* verilator lint_off PINCONNECTEMPTY */
    ibex_register_file_ff u_registers (
      .clk_i,
      .rst_ni,
      .test_en_i       (1'b0),
      .dummy_instr_id_i(1'b0),
      .dummy_instr_wb_i(1'b0),
      .raddr_a_i       (rf_raddr_a),
      .rdata_a_o       (rf_rdata_a),
      .raddr_b_i       (raddr_b),
      .rdata_b_o       (rf_rdata_b),
      .we_a_i          (rf_we),
      .waddr_a_i       (rf_waddr),
      .wdata_a_i       (wdata),
      .err_o           ()
    );
    /* verilator lint_on PINCONNECTEMPTY */

`ifdef LEAKLAB_ASSERTIONS
    if (Registers == RegistersCleared) begin : g_assertions
      logic fills;

      assign fills = (sec_op.alu || sec_op.load) && rf_we && wdata != '0;

      // Implications are spelt out here and elsewhere, because Yosys does not read |->.
      SecureWriteReplacesZero: assert property (@(posedge clk_i) disable iff (!rst_ni)
        !fills || u_registers.rf_reg[rf_waddr] == '0);
    end
`endif
  end

  // Data bus

  if (Bus == BusMasked) begin : g_masked
    ise_bus_masker #(
      .MaskRounds(MaskRounds)
    ) u_bus (
      .clk_i,
      .rst_ni,
      .secure_i       (sec_op.load | sec_op.store),
      .seed_index_i   (sec_op.seed),
      .answered_addr_i(crash_dump.last_data_addr[31:2]),
      .csr_addr_i     (fetched_instr[31:20]),
      .csr_op_i       (csr_op),
      .csr_op_en_i    (csr_op_en),
      .csr_wdata_i    (csr_wdata),
      .csr_hit_o      (csr_hit),
      .csr_rdata_o    (csr_rdata),
      .core_req_i     (core_req),
      .core_rsp_o     (ibex_rsp),
      .bus_req_o      (data_req_o),
      .bus_rsp_i      (data_rsp_i)
    );
  end else begin : g_unmasked
    assign csr_hit   = 1'b0;
    assign csr_rdata = '0;

    if (Bus == BusScrubbed) begin : g_scrubbed
      ise_bus_scrubber u_bus (
        .clk_i,
        .rst_ni,
        .secure_i     (scrubs),
        .sp_i         (rf_rdata_b[31:2]),
        .passes_next_o(passes_next),
        .core_req_i   (core_req),
        .core_rsp_o   (ibex_rsp),
        .bus_req_o    (data_req_o),
        .bus_rsp_i    (data_rsp_i)
      );
    end else begin : g_plain
      assign passes_next = 1'b0;
      assign data_req_o  = core_req;
      assign ibex_rsp    = data_rsp_i;
    end
  end

endmodule
