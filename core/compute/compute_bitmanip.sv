// SPDX-License-Identifier: Apache-2.0

// Zbb, or Zbkb with Zbkx, in one cycle. Without a flag the result is zero, and no net combines two
// bits of the operands.
module compute_bitmanip
  import compute_pkg::*;
(
  input  bitmanip_op_t op_i,
  /* verilator lint_off UNUSED */
  input  logic [31:0]  instr_i,
  /* verilator lint_on UNUSED */
  input  logic [31:0]  a_i,
  input  logic [31:0]  b_i,
  output logic [31:0]  result_o  // combinational
);

  function automatic logic [31:0] when(logic flag, logic [31:0] word);
    return word & {32{flag}};
  endfunction

  logic [31:0] not_b, inverted, scanned, left, right;

  assign not_b    = when(op_i.inverts, ~b_i);
  assign inverted = !instr_i[13] ? a_i ^ not_b : instr_i[12] ? a_i & not_b : a_i | not_b;
  assign scanned  = when(op_i.counts || op_i.orc, a_i);
  assign left     = when(op_i.compares, a_i);
  assign right    = when(op_i.compares, b_i);

  // One crossbar of nibbles serves the look-ups, rev8, and rotations by multiples of four.

  logic [4:0]  by_register, amount;
  logic [31:0] bytes, crossed, rotated;

  assign bytes = when(op_i.xperm8, b_i);

  // Of the rotations, only rori and sec.rori have zeros in these two bits of the opcode.
  assign by_register = b_i[4:0] & {5{op_i.rotates && instr_i[6:5] != '0}};
  assign amount      = (instr_i[14] ? by_register : -by_register) |
                       (instr_i[24:20] & {5{op_i.rotates && instr_i[6:5] == '0}});

  for (genvar i = 0; i < 8; i++) begin : g_nibbles
    logic [2:0] source;
    logic       is_taken;

    always_comb begin
      source   = op_i.rev8 ? 3'(i ^ 6) : 3'(i) + amount[4:2];
      is_taken = op_i.rotates || op_i.rev8 || (op_i.pack && i < 4) || (op_i.packh && i < 2);
      if (op_i.xperm4) {is_taken, source} = {!b_i[4*i+3], b_i[4*i+:3]};
      if (op_i.xperm8) {is_taken, source} = {bytes[i/2*8+2+:6] == '0, bytes[i/2*8+:2], 1'(i)};
    end
    assign crossed[4*i+:4] = a_i[4*source+:4] & {4{is_taken}};
  end

  assign rotated = 32'({crossed[2:0], crossed} >> amount[1:0]);

  logic [31:0] reversed_in_bytes, zipped, unzipped, spread, from_the_end;

  for (genvar i = 0; i < 32; i++) begin : g_bits
    assign reversed_in_bytes[i] = a_i[i^7];
    assign zipped[i]            = a_i[i/2+i%2*16];
    assign unzipped[i]          = a_i[i%16*2+i/16];
    assign spread[i]            = scanned[i/8*8+:8] != '0;
    assign from_the_end[i]      = instr_i[20] ? scanned[i] : scanned[31-i];
  end

  // clz and ctz count the ones below the first one.
  logic [31:0] counted, extended;
  logic [5:0]  count;
  logic        is_less;

  assign counted = instr_i[21] ? scanned : ~from_the_end & (from_the_end - 1);

  always_comb begin
    count = '0;
    for (int i = 0; i < 32; i++) count += 6'(counted[i]);
  end

  assign extended = instr_i[20] ? 32'($signed(a_i[15:0])) : 32'($signed(a_i[7:0]));
  assign is_less  = {left[31] ^ !instr_i[12], left[30:0]} < {right[31] ^ !instr_i[12], right[30:0]};

  assign result_o = rotated | when(op_i.inverts, inverted) |
                    when(op_i.pack, {b_i[15:0], 16'b0}) | when(op_i.packh, 32'(b_i[7:0]) << 8) |
                    when(op_i.brev8, reversed_in_bytes) |
                    when(op_i.zip, zipped) | when(op_i.unzip, unzipped) |
                    when(op_i.counts, 32'(count)) | when(op_i.extends_sign, extended) |
                    when(op_i.orc, spread) | (is_less ^ instr_i[13] ? left : right);

endmodule
