// SPDX-License-Identifier: Apache-2.0

// Romulus's instructions, on rows of four cells and on slices of two bits of all sixteen.
// romulus.py has the two layouts.
(* keep_hierarchy *)  // mapped by itself, it takes fewer LUTs
module romulus_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,
  input  logic [31:0] a_i,
  input  logic [31:0] b_i,
  output logic [31:0] result_o  // combinational
);

  typedef logic [3:0][7:0] row_t;
  typedef logic [3:0][3:0][1:0] slice_t;  // [column][3 - row]

  // Nibble i is the cell that the tweakey permutation takes to cell i.
  localparam logic [15:0][3:0] TweakeySources = 64'h7654_3210_bcea_d8f9;

  function automatic logic [7:0] sbox(logic [7:0] x);
    for (int layer = 0; layer < 4; layer++) begin
      x[0] ^= ~(x[2] | x[3]);
      x[4] ^= ~(x[6] | x[7]);
      x = layer < 3 ? {x[2:1], x[7:6], x[4], x[0], x[3], x[5]} : {x[7:3], x[1], x[2], x[0]};
    end
    return x;
  endfunction

  // Rotates right, and keeps these bits of each byte.
  function automatic logic [31:0] moved(logic [31:0] x, int bits, logic [7:0] kept);
    return (x >> bits | x << (32 - bits)) & {4{kept}};
  endfunction

  function automatic logic [31:0] plus_moved(logic [31:0] x, int bits, logic [7:0] kept);
    return x ^ moved(x, bits, kept);
  endfunction

  // Both words, after the bits of y under `mask` have traded with those of x `distance` higher.
  function automatic logic [63:0] swapped(logic [31:0] x, y, logic [7:0] mask, int distance);
    logic [31:0] low = {4{mask}}, high = {4{mask}} << distance;
    return {x & ~high | y << distance & high, y & ~low | x >> distance & low};
  endfunction

  function automatic slice_t permuted(slice_t x, int times);
    for (int i = 0; i < 16; i++) begin
      logic [3:0] source = 4'(i);
      for (int turn = 0; turn < times; turn++) source = TweakeySources[source];
      permuted[i%4][3-i/4] = x[source[1:0]][~source[3:2]];
    end
  endfunction

  row_t a, b, substituted, keyed, stepped, risen, updated;

  assign a     = a_i;
  assign b     = b_i;
  assign risen = op_i == RomulusTkUpdEnc0 ? {b[1], a[0], b[3], a[1]} : {a[3], b[0], b[2], a[2]};

  for (genvar c = 0; c < 4; c++) begin : g_cells
    assign substituted[c] = sbox(a[c]);
    assign updated[c] = imm_i[1] ? {risen[c][0] ^ risen[c][6], risen[c][7:1]} :
                        imm_i[0] ? {risen[c][6:0], risen[c][7] ^ risen[c][5]} : risen[c];
  end

  // The two bottom rows take a constant in place of a key.
  assign keyed = substituted ^ (imm_i[1] ? 32'({!imm_i[0], 1'b0}) : b_i);

  for (genvar c = 0; c < 4; c++) begin : g_shifted
    assign stepped[c] = keyed[2'(2'(c)-imm_i[1:0])];
  end

  logic [31:0] new_x, new_y, mixed, placed, tweakey, fed_back;

  always_comb begin
    unique case (imm_i[2:0])
      3'd0: {new_x, new_y} = swapped(a_i, b_i, 8'h55, 1);
      3'd1: {new_x, new_y} = swapped(a_i, b_i, 8'h30, 2);
      3'd2: {new_x, new_y} = swapped(a_i, b_i, 8'h0c, 4);
      3'd3: {new_x, new_y} = swapped(a_i, b_i, 8'h03, 6);
      3'd4: {new_x, new_y} = swapped(a_i, b_i, 8'h0c, 2);
      3'd5: {new_x, new_y} = swapped(a_i, b_i, 8'h03, 4);
      3'd6: {new_x, new_y} = swapped(a_i, b_i, 8'h03, 2);
      3'd7: {new_x, new_y} = {a_i & {4{8'ha5}} | moved(a_i, 3, 8'h0a) | moved(a_i, 29, 8'h50), b_i};
    endcase

    unique case (imm_i[1:0])
      2'd0: mixed = plus_moved(plus_moved(plus_moved(a_i, 22, 8'h30), 20, 8'h0c), 10, 8'h03);
      2'd1: mixed = plus_moved(plus_moved(plus_moved(a_i, 14, 8'hc0), 28, 8'h30), 18, 8'h0c);
      2'd2: mixed = plus_moved(plus_moved(plus_moved(a_i, 14, 8'h03), 12, 8'hc0), 26, 8'h30);
      2'd3: mixed = plus_moved(plus_moved(plus_moved(a_i, 30, 8'h0c), 4, 8'h03), 26, 8'hc0);
    endcase

    unique case ({op_i == RomulusTkupd1, imm_i[1:0]})
      3'b000:  placed = moved(a_i, 26, 8'hc3);
      3'b001:  placed = moved(a_i, 16, 8'hf0);
      3'b100:  placed = moved(a_i, 28, 8'h03) | moved(a_i, 12, 8'h0c);
      3'b101:  placed = moved(a_i, 14, 8'h30) | moved(a_i, 6, 8'h0c);
      3'b110:  placed = moved(a_i, 12, 8'h03) | moved(a_i, 28, 8'h0c);
      3'b111:  placed = moved(a_i, 30, 8'h30) | moved(a_i, 22, 8'h0c);
      default: placed = moved(a_i, 10, 8'hc3);
    endcase

    // Two small stages cost less than a choice among seven powers.
    unique case (imm_i[1:0])
      2'd0: tweakey = permuted(a_i, 2);
      2'd1: tweakey = permuted(a_i, 4);
      2'd2: tweakey = permuted(a_i, 6);
      2'd3: tweakey = permuted(a_i, 8);
    endcase
    if (imm_i[2]) tweakey = permuted(tweakey, 8);
  end

  assign fed_back = a_i ^ (op_i == RomulusLfsr2 ? b_i & {4{8'haa}} : moved(b_i, 1, 8'h55));

  always_comb begin
    unique case (op_i)
      RomulusRcUpdEnc:                    result_o = 32'({a_i[4:0], a_i[5] ~^ a_i[4]});
      RomulusRstepEnc:                    result_o = stepped;
      RomulusRcUseEnc0:                   result_o = b_i ^ 32'(a_i[3:0]);
      RomulusRcUseEnc1:                   result_o = b_i ^ 32'(a_i[6:4]);
      RomulusTkUpdEnc0, RomulusTkUpdEnc1: result_o = updated;
      RomulusSwapmoveX:                   result_o = new_x;
      RomulusSwapmoveY:                   result_o = new_y;
      RomulusTkupd0, RomulusTkupd1:       result_o = placed;
      RomulusLfsr2, RomulusLfsr3: result_o = moved(fed_back, 1, 8'h55) | moved(fed_back, 31, 8'haa);
      RomulusMixcolumns:                  result_o = mixed;
      default:                            result_o = tweakey;
    endcase
  end

endmodule
