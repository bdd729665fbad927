// SPDX-License-Identifier: Apache-2.0

// fence.leak, a design after FENL. Ibex runs it as `andi rd, x0, 0`, which clears rd and puts zeros
// on the read ports, the adder and the buses. Most flushes then only have to open a register to
// those zeros. It has no state, so an interrupt has nothing to save.
module ise_fence
  import ibex_pkg::*;
  import ise_pkg::*;
(
  input  logic [31:0] instr_i,
  output logic [31:0] twin_o,     // combinational; any other word passes unchanged
  input  logic        executes_i, // Ibex writes the twin's result, so it is not skipped or trapped
  output resources_t  flush_o     // combinational; these are zero after the next edge
);

  logic       is_fence;
  resources_t named;

  // Both source fields are zero, so that the read ports see x0.
  assign is_fence = instr_i[6:0] == OpcodeSecMemory && instr_i[14:12] == Funct3Fence &&
                    {instr_i[31], instr_i[24:15]} == '0;
  assign named    = instr_i[30:25];

  assign twin_o = {
    instr_i[31],
    is_fence ? 6'b0 : instr_i[30:25],
    instr_i[24:7],
    is_fence ? 7'(OPCODE_OP_IMM) : instr_i[6:0]
  };

  always_comb begin
    flush_o = is_fence && executes_i ? named : '0;
    // The divider keeps its remainder in the multiplier's register.
    flush_o.multiplier |= flush_o.divider;
  end

endmodule
