// SPDX-License-Identifier: Apache-2.0

// Turns each sec.* instruction into its ordinary twin, so that Ibex's own decoder and data path
// compute the result. Every other word passes unchanged, and Ibex traps on the illegal ones.
module ise_decoder
  import ibex_pkg::*;
  import ise_pkg::*;
#(
  parameter bit MemoryOps = 1'b1  // 0 leaves out the loads and stores (class 2)
) (
  input  logic [31:0] instr_i,
  output logic [31:0] twin_o,  // combinational
  output sec_op_t     op_o     // combinational
);

  logic [2:0] funct3;
  logic       funct7_zero;

  assign funct3      = instr_i[14:12];
  assign funct7_zero = instr_i[31:25] == '0;

  always_comb begin
    twin_o = instr_i;
    op_o   = '{seed: instr_i[31:30], default: 1'b0};

    unique case (instr_i[6:0])
      OpcodeSecLogic: begin
        // Only andi, ori and xori use the top seven bits, as part of their immediate.
        if (funct7_zero || funct3 inside {3'd1, 3'd3, 3'd5}) begin
          op_o.alu    = 1'b1;
          twin_o[6:0] = funct3 inside {3'd0, 3'd2, 3'd4} ? OPCODE_OP : OPCODE_OP_IMM;
          unique case (funct3)
            3'd0, 3'd1: twin_o[14:12] = 3'b111;  // and
            3'd2, 3'd3: twin_o[14:12] = 3'b110;  // or
            3'd4, 3'd5: twin_o[14:12] = 3'b100;  // xor
            3'd6:       twin_o[14:12] = 3'b001;  // slli
            3'd7:       twin_o[14:12] = 3'b101;  // srli
          endcase
        end
      end

      OpcodeSecArith: begin
        if (funct7_zero && funct3[2:1] == '0) begin
          op_o.alu      = 1'b1;
          twin_o[6:0]   = OPCODE_OP;
          twin_o[14:12] = 3'b000;
          twin_o[30]    = funct3[0];  // sub
        end
      end

      OpcodeSecMemory: begin
        if (MemoryOps && !funct3[2]) begin
          op_o.load     = ~funct3[0];
          op_o.store    = funct3[0];
          twin_o[6:0]   = funct3[0] ? OPCODE_STORE : OPCODE_LOAD;
          twin_o[31:30] = '0;  // the seed index is no part of the offset
          unique case (funct3[1:0])
            2'd0, 2'd1: twin_o[14:12] = 3'b010;  // lw, sw
            2'd2:       twin_o[14:12] = 3'b100;  // lbu
            2'd3:       twin_o[14:12] = 3'b000;  // sb
          endcase
        end
      end

      default: ;
    endcase
  end

endmodule
