// SPDX-License-Identifier: Apache-2.0

// leaklab_soc for an FPGA: the same timing and the same buffers, with its array in block RAM, a
// boot ROM and a UART. Software sees what it sees of the Ibex Demo System, and a little more.
//
//   0x0000_0000  boot ROM, for fetches only      0x8000_1000  UART: the byte received
//   0x0010_0000  RAM, 128 KiB                    0x8000_1004  UART: the byte to send
//   0x8000_0000  GPIO: bit 0 is the trigger      0x8000_1008  UART: {sending, nothing received}
//   0x8000_2000  leaklab_random_register         0x8000_100c  {1, compute, fence, isolated,
//                                                              registers ^ bus, registers}
module leaklab_board_soc
  import ise_pkg::*;
  import leaklab_boot_pkg::*;
#(
  parameter ise_variant_t Variant    = IseNone,
  parameter int unsigned  MaskRounds = 3
) (
  input  logic       clk_i,
  input  logic       rst_ni,        // the RAM keeps its contents
  input  logic [7:0] bit_cycles_i,  // the UART's divisor
  input  logic       rx_i,
  output logic       tx_o,
  output logic       trigger_o      // also high in reset
);

  localparam logic [31:0] RamAddr  = 32'h0010_0000;
  localparam logic [31:0] GpioAddr = 32'h8000_0000;
  localparam logic [31:0] UartAddr = 32'h8000_1000;
  localparam logic [31:0] RngAddr  = 32'h8000_2000;

`ifdef LEAKLAB_COMPUTE
  localparam bit HasCompute = 1'b1;
`else
  localparam bit HasCompute = 1'b0;
`endif

  typedef enum logic [1:0] {UartRx, UartTx, UartStatus, CoreVariant} register_e;

  logic        instr_req;
  bus_req_t    data;
  bus_flush_t  flush;
  logic        instr_rvalid_q, instr_err_q, from_rom_q;
  logic [31:0] ram_instr_q, rom_instr_q;
  logic        data_rvalid_q, data_err_q, from_uart_q;
  logic [31:0] read_buffer_q;
  logic [7:0]  uart_rdata_q;
  logic        trigger_q;

  // The write buffer stands for the input latch of the block RAM. Only a leakage model reads it.
  /* verilator lint_off UNUSED */
  logic [31:0] write_buffer_q;
  logic [31:0] instr_addr;
  /* verilator lint_on UNUSED */

  leaklab_core #(
    .Variant   (Variant),
    .MaskRounds(MaskRounds),
    .ResetAll  (1'b1)
  ) u_core (
    .clk_i,
    .rst_ni,
    .boot_addr_i   ('0),
    .instr_req_o   (instr_req),
    .instr_addr_o  (instr_addr),
    .instr_gnt_i   (1'b1),
    .instr_rvalid_i(instr_rvalid_q),
    .instr_err_i   (instr_err_q),
    .instr_rdata_i (from_rom_q ? rom_instr_q : ram_instr_q),
    .data_req_o    (data),
    .data_rsp_i    ('{
      gnt:    1'b1,
      rvalid: data_rvalid_q,
      err:    data_err_q,
      rdata:  from_uart_q ? 32'(uart_rdata_q) : read_buffer_q
    }),
    .data_flush_o  (flush),
    .irq_software_i(1'b0),
    .irq_timer_i   (1'b0),
    .irq_external_i(1'b0)
  );

  logic        fetch_rom, in_ram, in_uart, write_gpio, write_rng, read_rng;
  logic [14:0] ram_index, rng_index;
  register_e   uart_register;

  assign fetch_rom     = instr_addr[31:9] == '0;
  assign in_ram        = read_rng || (data.req && data.addr[31:17] == RamAddr[31:17]);
  assign in_uart       = data.req && data.addr[31:4] == UartAddr[31:4];
  assign write_gpio    = data.req && data.we && data.addr == GpioAddr;
  assign write_rng     = data.req && data.we && data.addr[31:4] == RngAddr[31:4];
  assign ram_index     = read_rng ? rng_index : data.addr[16:2];
  assign uart_register = register_e'(data.addr[3:2]);

  leaklab_random_register u_rng (
    .clk_i,
    .rst_ni,
    .configure_i(write_rng),
    .setting_i  (data.addr[3:2]),
    .value_i    (data.wdata[31:2]),
    .load_i     (data.req && !data.we),
    .addr_i     (data.addr[31:2]),
    .hit_o      (read_rng),
    .ram_index_o(rng_index)
  );

  leaklab_block_ram u_ram (
    .clk_i,
    .data_req_i   (in_ram),
    .data_we_i    (data.we),
    .data_be_i    (data.be),
    .data_index_i (ram_index),
    .data_wdata_i (data.wdata),
    .data_flush_i (flush.read_buffer),
    .data_rdata_o (read_buffer_q),
    .instr_req_i  (instr_req),
    .instr_index_i(instr_addr[16:2]),
    .instr_rdata_o(ram_instr_q)
  );

  always_ff @(posedge clk_i) begin
    if (in_ram && data.we) write_buffer_q <= data.wdata;
    if (flush.write_buffer) write_buffer_q <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (instr_req && fetch_rom) rom_instr_q <= BootRom[instr_addr[8:2]];
  end

  logic       received, sending;
  logic [7:0] rx_byte;

  leaklab_uart u_uart (
    .clk_i,
    .rst_ni,
    .bit_cycles_i,
    .rx_i,
    .tx_o,
    .received_o(received),
    .rx_byte_o (rx_byte),
    .take_i    (in_uart && !data.we && uart_register == UartRx),
    .sending_o (sending),
    .tx_byte_i (data.wdata[7:0]),
    .send_i    (in_uart && data.we && uart_register == UartTx)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      instr_rvalid_q <= 1'b0;
      instr_err_q    <= 1'b0;
      from_rom_q     <= 1'b0;
      data_rvalid_q  <= 1'b0;
      data_err_q     <= 1'b0;
      from_uart_q    <= 1'b0;
      uart_rdata_q   <= '0;
      trigger_q      <= 1'b0;
    end else begin
      instr_rvalid_q <= instr_req;
      instr_err_q    <= instr_req && !fetch_rom && instr_addr[31:17] != RamAddr[31:17];
      data_rvalid_q  <= data.req;
      data_err_q     <= data.req && !(in_ram || in_uart || write_gpio || write_rng);
      if (instr_req)         from_rom_q  <= fetch_rom;
      if (in_ram || in_uart) from_uart_q <= in_uart;
      if (write_gpio)        trigger_q   <= data.wdata[0];
      if (in_uart) begin
        unique case (uart_register)
          UartRx:     uart_rdata_q <= rx_byte;
          UartStatus: uart_rdata_q <= {6'b0, sending, !received};
          default:    uart_rdata_q <= {1'b1, HasCompute, Variant.fence, Variant.isolated,
                                       Variant.registers ^ Variant.bus, Variant.registers};
        endcase
      end
    end
  end

  // Only a clock ends the reset, so the host can tell a missing clock from a broken UART.
  assign trigger_o = trigger_q || !rst_ni;

endmodule
