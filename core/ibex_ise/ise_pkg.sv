// SPDX-License-Identifier: Apache-2.0

// Encodings and types shared by both realisations of the leakage-focused extension.
package ise_pkg;

  typedef enum logic [1:0] {
    RegistersPlain,
    RegistersCleared,  // sec.* clears its destination first
    RegistersRenamed,  // every write goes to a cleared register
    RegistersIsolated  // cleared, and gated against glitches
  } ise_registers_e;

  typedef enum logic [1:0] {
    BusPlain,     // no sec.* loads and stores
    BusScrubbed,  // they clear the RAM's buffers first
    BusMasked     // they mask the word
  } ise_bus_e;

  // Any register file goes with any bus, with or without operand isolation.
  typedef struct packed {
    logic           fence;     // fence.leak, which goes with none of the others
    logic           isolated;  // idle units get zeros for operands
    ise_registers_e registers;
    ise_bus_e       bus;
  } ise_variant_t;

  // The named cores.
  /* verilator lint_off UNUSED */
  localparam ise_variant_t IseNone = '{1'b0, 1'b0, RegistersPlain, BusPlain};
  localparam ise_variant_t IseArea = '{1'b0, 1'b0, RegistersCleared, BusScrubbed};
  localparam ise_variant_t IseLatency = '{1'b0, 1'b0, RegistersRenamed, BusMasked};
  localparam ise_variant_t IseIsolated = '{1'b0, 1'b1, RegistersIsolated, BusScrubbed};
  localparam ise_variant_t IseFence = '{1'b1, 1'b0, RegistersPlain, BusPlain};
  /* verilator lint_on UNUSED */

  localparam logic [6:0] OpcodeSecLogic = 7'h0b;
  localparam logic [6:0] OpcodeSecMemory = 7'h2b;
  localparam logic [6:0] OpcodeSecArith = 7'h5b;
  localparam logic [2:0] Funct3Fence = 3'd7;  // under OpcodeSecMemory

  // The four mask seeds are this CSR and the three after it.
  localparam logic [11:0] CsrSeedBase = 12'h800;

  // What the instruction in the decode stage is. At most one flag is set.
  typedef struct packed {
    logic       alu;
    logic       load;
    logic       store;
    logic [1:0] seed;
  } sec_op_t;

  // Asks the RAM to clear its buffers at the next edge. No access is under way then.
  typedef struct packed {
    logic write_buffer;
    logic read_buffer;
  } bus_flush_t;

  // What fence.leak flushes: its bits 30 to 25.
  typedef struct packed {
    logic       divider;
    logic       multiplier;
    logic       misaligned;  // the first half of the last misaligned load
    logic       address;     // of the last load or store
    bus_flush_t ram;
  } resources_t;

  // What the isolated core does against glitches. Each can be left out, to measure what it buys.
  typedef struct packed {
    logic resting_cycle;
    logic request_gate;
    logic store_gate;
    logic shifter_gate;
    logic adder_gates;
    logic unread_immediates;
    logic one_hot_writes;
    logic one_hot_reads;
  } measures_t;

  // How instructions move through Ibex in this cycle.
  typedef struct packed {
    logic [31:0] next_instr;  // in the fetch stage, decompressed
    logic        enters;      // that one is in the decode stage from the next cycle on
    logic        leaves;      // the present one is not
    logic        accessed;    // the bus has taken all its requests
  } progress_t;

  // The units that get the operands in this cycle.
  typedef struct packed {
    logic ands;  // an OR has this and the next
    logic xors;
    logic shifts;
    logic shifts_by_register;
    logic ibex_a;
    logic ibex_b;
    logic requests;
    logic stores;
    logic scrubs;
  } operand_gates_t;

  // Where the result comes from and goes in this cycle.
  typedef struct packed {
    logic ibex;
    logic writes;
    logic stages;
  } result_gates_t;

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
