// SPDX-License-Identifier: Apache-2.0

// Stands in for a chip's random generator. It turns a load from either of two addresses into a
// read of the RAM, so the word takes as long and passes the same buffer as in a simulation.
//
// Software writes four addresses: of the data register, of the status register, of a pool, and of
// its end. The pool starts with the status word. Once it is empty, both addresses are unmapped.
module leaklab_random_register (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        configure_i,
  input  logic [1:0]  setting_i,
  input  logic [31:2] value_i,

  input  logic        load_i,
  input  logic [31:2] addr_i,
  output logic        hit_o,       // in the cycle of the request
  output logic [14:0] ram_index_o
);

  typedef enum logic [1:0] {DataAddr, StatusAddr, PoolStart, PoolEnd} setting_e;

  logic [31:2] data_addr_q, status_addr_q;
  logic [14:0] start_q, next_q, end_q;
  logic        is_data;

  assign is_data     = addr_i == data_addr_q;
  assign hit_o       = load_i && next_q != end_q && (is_data || addr_i == status_addr_q);
  assign ram_index_o = is_data ? next_q : start_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      data_addr_q   <= '0;
      status_addr_q <= '0;
      start_q       <= '0;
      next_q        <= '0;
      end_q         <= '0;
    end else if (configure_i) begin
      unique case (setting_e'(setting_i))
        DataAddr:   data_addr_q       <= value_i;
        StatusAddr: status_addr_q     <= value_i;
        PoolStart:  {start_q, next_q} <= {value_i[16:2], value_i[16:2] + 15'd1};
        default:    end_q             <= value_i[16:2];
      endcase
    end else if (hit_o && is_data) begin
      next_q <= next_q + 15'd1;
    end
  end

endmodule
