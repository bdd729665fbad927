// SPDX-License-Identifier: Apache-2.0

// Joins a core to the lab, which has the RAM. Keep these parameters and ports. The lab takes each
// request at once, and answers it in the next cycle.
/* verilator lint_off UNUSED */
module wrapper #(
  parameter logic [31:0] ResetAddr = '0,  // where the core must start
  parameter logic [31:0] TrapAddr  = '0   // where it should go on an exception, if it takes them
) (
  input  logic        clk_i, rst_ni,
  output logic        fetch_req_o,
  output logic [31:0] fetch_addr_o,
  input  logic        fetch_valid_i,
  input  logic [31:0] fetch_data_i,
  output logic        data_req_o, data_we_o,
  output logic [3:0]  data_be_o,  // for loads too
  output logic [31:0] data_addr_o, data_wdata_o,
  input  logic        data_valid_i,
  input  logic [31:0] data_rdata_i,
  output logic        trap_o      // for a core that stops on an exception
);

  tiny_core #(.ResetAddr(ResetAddr)) u_core (.*);

endmodule
