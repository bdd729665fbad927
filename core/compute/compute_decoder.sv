// SPDX-License-Identifier: Apache-2.0

// Turns each compute instruction into an `add` of its registers, and its protected form into a
// `sec.add`. The rest of the core reads, gates and writes registers as for those, and only the
// result is replaced. andn, orn and xnor become their bitwise twins instead, which the isolated
// core keeps from the adder. Every other word passes unchanged.
module compute_decoder
  import ibex_pkg::*;
  import compute_pkg::*;
  import custom_pkg::*;
#(
  parameter bit SecureForms = 1'b1
) (
  input  logic [31:0]  instr_i,
  output logic [31:0]  twin_o,      // all three combinational
  output bitmanip_op_t bitmanip_o,
  output logic         custom_o
);

  localparam logic [6:0] OpcodeSecOpImm = 7'h0b;
  localparam logic [6:0] OpcodeSecOp = 7'h5b;

  logic [6:0]  opcode, funct7;
  logic [2:0]  funct3;
  logic [11:0] top;
  logic [3:0]  row;

  assign opcode = instr_i[6:0];
  assign funct7 = instr_i[31:25];
  assign funct3 = instr_i[14:12];
  assign top    = instr_i[31:20];
  assign row    = {instr_i[13:12], instr_i[31:30]};

  // The standard instructions have two registers, or stand among the shifts to the left or right.
  logic is_op, is_left, is_right, is_secure;

  assign is_op    = opcode == OPCODE_OP || (SecureForms && opcode == OpcodeSecOp);
  assign is_left  = (opcode == OPCODE_OP_IMM && funct3 == 3'd1) ||
                    (SecureForms && opcode == OpcodeSecOpImm && funct3 == 3'd6);
  assign is_right = (opcode == OPCODE_OP_IMM && funct3 == 3'd5) ||
                    (SecureForms && opcode == OpcodeSecOpImm && funct3 == 3'd7);

  assign bitmanip_o = '{
    inverts:      is_op && funct7 == 7'h20 && funct3 inside {3'd4, 3'd6, 3'd7},
    rotates:      funct7 == 7'h30 && (is_right || (is_op && funct3[1:0] == 2'd1)),
    rev8:         is_right && top == 12'h698,
    pack:         is_op && funct7 == 7'h04 && funct3 == 3'd4 && (HasZbkb || top[4:0] == '0),
    packh:        HasZbkb && is_op && funct7 == 7'h04 && funct3 == 3'd7,
    brev8:        HasZbkb && is_right && top == 12'h687,
    zip:          HasZbkb && is_left && top == 12'h08f,
    unzip:        HasZbkb && is_right && top == 12'h08f,
    xperm4:       HasZbkb && is_op && funct7 == 7'h14 && funct3 == 3'd2,
    xperm8:       HasZbkb && is_op && funct7 == 7'h14 && funct3 == 3'd4,
    counts:       HasZbb && is_left && top inside {12'h600, 12'h601, 12'h602},
    extends_sign: HasZbb && is_left && top inside {12'h604, 12'h605},
    orc:          HasZbb && is_right && top == 12'h287,
    compares:     HasZbb && is_op && funct7 == 7'h05 && funct3[2]
  };

  assign custom_o = Immediates != '0 && opcode == OpcodeCustom &&
                    6'(instr_i[29:25]) < Immediates[row] && (ReadsRs2[row] || top[4:0] == '0) &&
                    (!funct3[2] || (SecureForms && HasSecureForm[row]));

  assign is_secure = SecureForms && (custom_o ? funct3[2] : opcode[3]);

  always_comb begin
    twin_o = instr_i;
    if (custom_o || bitmanip_o != '0) begin
      twin_o[31:25] = '0;
      twin_o[14:12] = '0;
      twin_o[6:0]   = is_secure ? OpcodeSecOp : OPCODE_OP;
      // An immediate names no register.
      if (is_left || is_right) twin_o[24:20] = '0;
      if (bitmanip_o.inverts && is_secure) begin
        twin_o[14:13] = {!funct3[1], funct3[1] && !funct3[0]};  // sec.xor, sec.or or sec.and
        twin_o[6:0]   = OpcodeSecOpImm;
      end else if (bitmanip_o.inverts) begin
        twin_o[14:12] = funct3;
      end
    end
  end

endmodule
