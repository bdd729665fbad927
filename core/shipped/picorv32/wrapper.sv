// SPDX-License-Identifier: Apache-2.0

// PicoRV32 has one bus, and holds each request until it is answered.
module picorv32_wrapper #(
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

  logic        valid, ready, is_fetch, done;
  logic [31:0] addr;
  logic [3:0]  strobes;

  picorv32 #(
    .BARREL_SHIFTER(1),
    .COMPRESSED_ISA(1),
    .ENABLE_MUL    (1),
    .ENABLE_DIV    (1),
    .PROGADDR_RESET(ResetAddr)
  ) u_core (
    .clk         (clk_i),
    .resetn      (rst_ni),
    .trap        (trap_o),
    .mem_valid   (valid),
    .mem_instr   (is_fetch),
    .mem_ready   (ready),
    .mem_addr    (addr),
    .mem_wdata   (data_wdata_o),
    .mem_wstrb   (strobes),
    .mem_rdata   (is_fetch ? fetch_data_i : data_rdata_i),
    .mem_la_wstrb(data_be_o),  // which also says what a load takes
    .pcpi_wr     (1'b0),
    .pcpi_rd     ('0),
    .pcpi_wait   (1'b0),
    .pcpi_ready  (1'b0),
    .irq         ('0)
  );

  assign ready        = fetch_valid_i || data_valid_i;
  assign fetch_req_o  = valid && !ready && is_fetch;
  assign data_req_o   = valid && !ready && !is_fetch;
  assign data_we_o    = data_req_o && strobes != '0;
  assign fetch_addr_o = addr;
  assign data_addr_o  = addr;

  // An instruction ends as the next one starts.
  assign done = u_core.launch_next_insn && u_core.dbg_valid_insn;

endmodule
