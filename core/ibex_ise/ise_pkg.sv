// SPDX-License-Identifier: Apache-2.0

// Encodings and types shared by both realisations of the leakage-focused extension.
package ise_pkg;

  typedef enum logic [1:0] {
    RegistersPlain,
    RegistersCleared,  // sec.* clears its destination first
    RegistersRenamed   // every write goes to a cleared register
  } ise_registers_e;

  typedef enum logic [1:0] {
    BusPlain,     // no sec.* loads and stores
    BusScrubbed,  // they clear the RAM's buffers first
    BusMasked     // they mask the word
  } ise_bus_e;

  // Any register file goes with any bus, with or without operand isolation.
  typedef struct packed {
    logic           isolated;  // idle units get zeros for operands
    ise_registers_e registers;
    ise_bus_e       bus;
  } ise_variant_t;

  // The named cores.
  /* verilator lint_off UNUSED */
  localparam ise_variant_t IseNone = '{1'b0, RegistersPlain, BusPlain};
  localparam ise_variant_t IseArea = '{1'b0, RegistersCleared, BusScrubbed};
  localparam ise_variant_t IseLatency = '{1'b0, RegistersRenamed, BusMasked};
  /* verilator lint_on UNUSED */

  localparam logic [6:0] OpcodeSecLogic = 7'h0b;
  localparam logic [6:0] OpcodeSecMemory = 7'h2b;
  localparam logic [6:0] OpcodeSecArith = 7'h5b;

  // The four mask seeds are this CSR and the three after it.
  localparam logic [11:0] CsrSeedBase = 12'h800;

  // What the instruction in the decode stage is. At most one flag is set.
  typedef struct packed {
    logic       alu;
    logic       load;
    logic       store;
    logic [1:0] seed;
  } sec_op_t;

  // The request half of Ibex's data bus. `req` and the rest hold until the grant.
  typedef struct packed {
    logic        req;
    logic        we;
    logic [3:0]  be;
    logic [31:0] addr;
    logic [31:0] wdata;
  } bus_req_t;

  // The response half. `rvalid` comes at least a cycle after its grant, in request order.
  typedef struct packed {
    logic        gnt;
    logic        rvalid;
    logic        err;
    logic [31:0] rdata;
  } bus_rsp_t;

endpackage
