// The bare core as bench.cpp sees it: flat buses, and what has just happened inside.
module bench_top
  import ise_pkg::*;
#(
  parameter int Fence     = 0,
  parameter int Isolated  = 0,
  parameter int Registers = 0,
  parameter int Bus       = 0,
  parameter int MemoryOps = 1
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [7:0]  mutation_i,  // read by mutated sources only

  output logic        instr_req_o,
  output logic [31:0] instr_addr_o,
  input  logic        instr_gnt_i,
  input  logic        instr_rvalid_i,
  input  logic        instr_err_i,
  input  logic [31:0] instr_rdata_i,

  output logic        data_req_o,
  output logic        data_we_o,
  output logic [3:0]  data_be_o,
  output logic [31:0] data_addr_o,
  output logic [31:0] data_wdata_o,
  input  logic        data_gnt_i,
  input  logic        data_rvalid_i,
  input  logic        data_err_i,
  input  logic [31:0] data_rdata_i,

  input  logic [2:0]  irq_i,  // external, timer, software

  output logic        done_o,  // the instruction at pc_o is in its last cycle
  output logic [31:0] pc_o,
  output logic        trap_o,
  output logic [31:0] cause_o,
  output logic [31:0] registers_o[32]
);

  bus_req_t   request;
  bus_flush_t flush;

  assign {data_req_o, data_we_o, data_be_o, data_addr_o, data_wdata_o} = request;

  leaklab_core #(
    .Variant  ({1'(Fence), 1'(Isolated), 2'(Registers), 2'(Bus)}),
    .MemoryOps(MemoryOps != 0)
  ) u_core (
    .*,
    .boot_addr_i   (32'h0010_0000),
    .data_req_o    (request),
    .data_rsp_i    ({data_gnt_i, data_rvalid_i, data_err_i, data_rdata_i}),
    .data_flush_o  (flush),
    .irq_software_i(irq_i[0]),
    .irq_timer_i   (irq_i[1]),
    .irq_external_i(irq_i[2])
  );

  assign done_o  = u_core.u_ibex.instr_id_done;
  assign pc_o    = u_core.u_ibex.pc_id;
  assign trap_o  = u_core.u_ibex.csr_save_cause;
  assign cause_o = {u_core.u_ibex.exc_cause.irq_ext, 26'b0, u_core.u_ibex.exc_cause.lower_cause};

  assign registers_o[0] = '0;
  for (genvar i = 1; i < 32; i++) begin : g_register
    if (ise_registers_e'(Registers) == RegistersRenamed) begin : g_renamed
      assign registers_o[i] =
          u_core.g_renamed.u_registers.physical_q[u_core.g_renamed.u_registers.index_q[i]];
    end else if (ise_registers_e'(Registers) == RegistersIsolated) begin : g_isolated
      assign registers_o[i] = u_core.g_isolated.u_datapath.registers[i];
    end else begin : g_direct
      assign registers_o[i] = u_core.g_direct.u_registers.rf_reg[i];
    end
  end

endmodule
