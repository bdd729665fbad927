// SPDX-License-Identifier: Apache-2.0

// A core, the buffers of its RAM and a trigger pin, at the Ibex Demo System's addresses. Every
// access is granted at once and answered in the next cycle; an unmapped one is a bus error.
//
// The RAM's array is outside, so that each simulation engine can hold it in its own way. Its
// ports are read combinationally and written at the clock edge.
module leaklab_soc
  import ise_pkg::*;
#(
  parameter ise_variant_t Variant      = IseNone,
  parameter int unsigned  MaskRounds   = 3,
  parameter measures_t    Without      = '0,
  parameter int unsigned  RamIndexBits = 21,
  parameter logic [31:0]  BootAddr     = 32'h0010_0000,
  // The RAM is made of aligned mebibytes. Bank i is at the addresses that start with BankTags[i].
  parameter int unsigned  Banks        = 1,
  parameter logic [Banks-1:0][11:0] BankTags = BootAddr[31:20],
  parameter logic [31:0]  GpioAddr     = 32'h8000_0000,
  parameter logic [31:0]  HaltAddr     = 32'h0002_0008
) (
  input  logic        clk_i,
  input  logic        rst_ni,

  output logic [RamIndexBits-1:0] fetch_index_o,
  input  logic [31:0] fetch_word_i,

  output logic        ram_read_o,
  output logic        ram_write_o,
  output logic [3:0]  ram_be_o,
  output logic [RamIndexBits-1:0] ram_index_o,
  output logic [31:0] ram_wdata_o,
  input  logic [31:0] ram_rdata_i,

  output logic        trigger_o,  // bit 0 of the GPIO output register
  output logic        halted_o    // set for good by a write to the simulation control register
);

  function automatic logic is_in_ram(logic [11:0] tag);
    is_in_ram = tag == BankTags[0];
    for (int i = 1; i < Banks; i++) is_in_ram |= tag == BankTags[i];
  endfunction

  function automatic logic [RamIndexBits-1:0] index_of(logic [31:2] addr);
    index_of = RamIndexBits'(addr[19:2]);
    for (int i = 1; i < Banks; i++) begin
      if (addr[31:20] == BankTags[i]) index_of[RamIndexBits-1:18] = i[RamIndexBits-19:0];
    end
  endfunction

  logic        instr_req;
  logic [31:0] instr_addr;
  bus_req_t    data;
  bus_flush_t  flush;

  logic        instr_rvalid_q, instr_err_q;
  logic [31:0] instr_rdata_q;
  logic        data_rvalid_q, data_err_q;
  logic [31:0] read_buffer_q;
  logic        trigger_q, halted_q;

  // Nothing reads the write buffer back: it is there for its flips to be counted.
  /* verilator lint_off UNUSED */
  logic [31:0] write_buffer_q;
  logic [1:0]  unused_instr_offset;
  /* verilator lint_on UNUSED */

  // ResetAll makes every trace start from the same state.
  leaklab_core #(
    .Variant   (Variant),
    .MaskRounds(MaskRounds),
    .Without   (Without),
    .ResetAll  (1'b1)
  ) u_core (
    .clk_i,
    .rst_ni,
    .boot_addr_i   (BootAddr),
    .instr_req_o   (instr_req),
    .instr_addr_o  (instr_addr),
    .instr_gnt_i   (1'b1),
    .instr_rvalid_i(instr_rvalid_q),
    .instr_err_i   (instr_err_q),
    .instr_rdata_i (instr_rdata_q),
    .data_req_o    (data),
    .data_rsp_i    ('{gnt: 1'b1, rvalid: data_rvalid_q, err: data_err_q, rdata: read_buffer_q}),
    .data_flush_o  (flush),
    .irq_software_i(1'b0),
    .irq_timer_i   (1'b0),
    .irq_external_i(1'b0)
  );

  logic in_ram, write_gpio, write_halt;

  assign in_ram     = data.req && is_in_ram(data.addr[31:20]) && !write_gpio && !write_halt;
  assign write_gpio = data.req && data.we && data.addr == GpioAddr;
  assign write_halt = data.req && data.we && data.addr == HaltAddr;

  assign unused_instr_offset = instr_addr[1:0];

  assign fetch_index_o = index_of(instr_addr[31:2]);
  assign ram_read_o    = in_ram & ~data.we;
  assign ram_write_o   = in_ram & data.we;
  assign ram_be_o      = data.be;
  assign ram_index_o   = index_of(data.addr[31:2]);
  assign ram_wdata_o   = data.wdata;
  assign trigger_o     = trigger_q;
  assign halted_o      = halted_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      instr_rvalid_q <= 1'b0;
      instr_err_q    <= 1'b0;
      instr_rdata_q  <= '0;
      data_rvalid_q  <= 1'b0;
      data_err_q     <= 1'b0;
      read_buffer_q  <= '0;
      write_buffer_q <= '0;
      trigger_q      <= 1'b0;
      halted_q       <= 1'b0;
    end else begin
      instr_rvalid_q <= instr_req;
      instr_err_q    <= instr_req && !is_in_ram(instr_addr[31:20]);
      data_rvalid_q  <= data.req;
      data_err_q     <= data.req && !(in_ram || write_gpio || write_halt);
      if (instr_req)   instr_rdata_q  <= fetch_word_i;
      if (ram_read_o)  read_buffer_q  <= ram_rdata_i;
      if (ram_write_o) write_buffer_q <= data.wdata;
      if (write_gpio)  trigger_q      <= data.wdata[0];
      if (write_halt)  halted_q       <= 1'b1;
      if (flush.read_buffer)  read_buffer_q  <= '0;
      if (flush.write_buffer) write_buffer_q <= '0;
    end
  end

endmodule
