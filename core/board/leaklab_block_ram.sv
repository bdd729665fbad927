// SPDX-License-Identifier: Apache-2.0

// 128 KiB with a data port and a fetch port, as 32 arrays of one bit. Each fills one block RAM of an
// Artix-7, whose output latch is then that bit of the read buffer at every address. An array of
// words may be split by depth, and a load would then clear only its own bank's latch.
module leaklab_block_ram (
  input  logic        clk_i,
  input  logic        data_req_i,
  input  logic        data_we_i,
  input  logic [3:0]  data_be_i,
  input  logic [14:0] data_index_i,
  input  logic [31:0] data_wdata_i,
  input  logic        data_flush_i,
  output logic [31:0] data_rdata_o,   // in the next cycle, and until the next read or flush
  input  logic        instr_req_i,
  input  logic [14:0] instr_index_i,
  output logic [31:0] instr_rdata_o   // likewise
);

  for (genvar i = 0; i < 32; i++) begin : g_bits
    // A fetch of the word being written may read anything. Only then can a write leave the latch.
    (* ram_style = "block", no_rw_check *) logic column[1 << 15];
    // Without an asynchronous reset, so that they become the block's own latches.
    logic data_q, instr_q;

    always_ff @(posedge clk_i) begin
      if (data_req_i && (!data_we_i || data_be_i[i / 8])) begin
        if (data_we_i) column[data_index_i] <= data_wdata_i[i];
        else           data_q <= column[data_index_i];
      end
      if (data_flush_i) data_q <= 1'b0;
    end

    always_ff @(posedge clk_i) begin
      if (instr_req_i) instr_q <= column[instr_index_i];
    end

    assign data_rdata_o[i]  = data_q;
    assign instr_rdata_o[i] = instr_q;
  end

endmodule
