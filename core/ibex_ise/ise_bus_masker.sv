// SPDX-License-Identifier: Apache-2.0

// The latency core's loads and stores: the four seed CSRs, and the mask on the data bus.
//
// Whole bus words are masked, outside Ibex's byte alignment, so every byte lane and both halves
// of a misaligned access get the mask of their own word.
module ise_bus_masker
  import ibex_pkg::*;
  import ise_pkg::*;
#(
  parameter int unsigned MaskRounds = 3
) (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        secure_i,       // a sec.* access; holds until its last response
  input  logic [1:0]  seed_index_i,
  input  logic [31:2] answered_addr_i,  // the word that a response in this cycle belongs to

  input  logic [11:0] csr_addr_i,
  input  csr_op_e     csr_op_i,
  input  logic        csr_op_en_i,    // a CSR instruction completes in this cycle
  input  logic [31:0] csr_wdata_i,
  output logic        csr_hit_o,      // combinational
  output logic [31:0] csr_rdata_o,    // combinational; valid with csr_hit_o

  input  bus_req_t    core_req_i,
  output bus_rsp_t    core_rsp_o,
  output bus_req_t    bus_req_o,
  input  bus_rsp_t    bus_rsp_i
);

  logic [31:0] seed_q[4];
  logic [31:0] seed, seed_d, mask;

  // No instruction is both a CSR access and a memory access, so one multiplexer serves both.
  assign seed        = seed_q[secure_i ? seed_index_i : csr_addr_i[1:0]];
  assign csr_hit_o   = csr_addr_i[11:2] == CsrSeedBase[11:2];
  assign csr_rdata_o = seed;

  always_comb begin
    unique case (csr_op_i)
      CSR_OP_SET:   seed_d = seed | csr_wdata_i;
      CSR_OP_CLEAR: seed_d = seed & ~csr_wdata_i;
      default:      seed_d = csr_wdata_i;
    endcase
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      seed_q <= '{default: '0};
    end else if (csr_op_en_i && csr_hit_o && csr_op_i != CSR_OP_READ) begin
      seed_q[csr_addr_i[1:0]] <= seed_d;
    end
  end

  ise_mask_generator #(
    .Rounds(MaskRounds)
  ) u_mask (
    .enable_i (secure_i),
    .address_i(core_req_i.we ? core_req_i.addr[31:2] : answered_addr_i),
    .seed_i   (seed),
    .mask_o   (mask)
  );

  always_comb begin
    bus_req_o = core_req_i;
    bus_req_o.wdata ^= mask;
  end

  always_comb begin
    core_rsp_o = bus_rsp_i;
    core_rsp_o.rdata ^= mask;
  end

endmodule
