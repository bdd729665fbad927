// SPDX-License-Identifier: Apache-2.0

// GIFT's instructions. One rotator serves the three rori, permbits.step and swapmove's right shift.
// The key's instructions are only wires, and a choice among them.
(* keep_hierarchy *)  // mapped by itself, it takes fewer LUTs
module gift_unit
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

  localparam int Phases = 5;

  // PermBits on slice 3, `times` over.
  function automatic logic [31:0] perm_bits(logic [31:0] word, int times);
    logic [31:0] previous;
    perm_bits = word;
    for (int turn = 0; turn < times; turn++) begin
      previous = perm_bits;
      for (int i = 0; i < 32; i++) perm_bits[8*(3-i%4)+i/4] = previous[i];
    end
  endfunction

  // The key schedule's update: the high half rotates right by 2 bits, and the low half by 12.
  function automatic logic [31:0] updated(logic [31:0] word);
    return {word[17:16], word[31:18], word[11:0], word[15:12]};
  endfunction

  function automatic logic [31:0] rotated(logic [31:0] word, int width, int bits);
    for (int i = 0; i < 32; i++) rotated[i] = word[i-i%width+(i+bits)%width];
  endfunction

  logic [31:0] rotator;

  always_comb begin
    rotator = op_i == GiftPermbitsStep ? perm_bits(a_i, 1) : a_i;
    for (int stage = 0; stage < 5; stage++) begin
      if (imm_i[stage]) begin
        unique case (op_i)
          GiftRoriN: rotator = rotated(rotator, stage < 2 ? 4 : 32, 1 << stage);
          GiftRoriB: rotator = rotated(rotator, stage < 3 ? 8 : 32, 1 << stage);
          GiftRoriH: rotator = rotated(rotator, stage < 4 ? 16 : 32, 1 << stage);
          default:   rotator = rotated(rotator, 32, 1 << stage);
        endcase
      end
    end
  end

  logic [31:0] difference, swapped;

  assign difference = (a_i ^ (rotator & (32'hffff_ffff >> imm_i))) & b_i;
  assign swapped    = a_i ^ difference ^ (difference << imm_i);

  logic [Phases-2:0][31:0]   reorganised;
  logic [2*Phases-1:0][31:0] later;

  for (genvar phase = 0; phase < Phases; phase++) begin : g_phases
    logic [31:0] twice;
    assign twice            = updated(updated(perm_bits(a_i, (1 + phase) % Phases)));
    assign later[2*phase]   = perm_bits(twice, Phases - 1 - phase);
    assign later[2*phase+1] = perm_bits(updated(twice), Phases - 1 - phase);
    if (phase < Phases - 1) begin : g_moved
      assign reorganised[phase] = perm_bits(a_i, Phases - 1 - phase);
    end
  end

  always_comb begin
    unique case (op_i)
      GiftSwapmove:  result_o = swapped;
      GiftKeyUpdstd: result_o = updated(a_i);
      GiftKeyReorg:  result_o = reorganised[imm_i[1:0]];
      GiftKeyUpdfix: result_o = imm_i[3] ? later[{3'b100, imm_i[0]}] : later[{1'b0, imm_i[2:0]}];
      default:       result_o = rotator;
    endcase
  end

endmodule
