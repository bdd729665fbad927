// SPDX-License-Identifier: Apache-2.0

// Grain's instructions. {a_i, b_i} is 64 bits of a shift register. extr gives one tap for 32
// clocks, and each of the others gives terms of f, g or h whose taps all lie in these bits.
(* keep_hierarchy *)  // mapped by itself, it takes fewer LUTs
module grain_unit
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

  logic [63:0] window;
  logic [31:0] t[33];

  assign window = {a_i, b_i};

  for (genvar tap = 0; tap <= 32; tap++) begin : g_taps
    assign t[tap] = window[tap+:32];
  end

  always_comb begin
    unique case (op_i)
      GrainFln0: result_o = t[0] ^ t[7];
      GrainFln2: result_o = t[6] ^ t[17] ^ t[32];
      GrainGnn0: begin
        result_o = t[0] ^ t[26] ^ (t[11] & t[13]) ^ (t[17] & t[18]) ^ (t[22] & t[24] & t[25]);
      end
      GrainGnn1: result_o = t[24] ^ (t[8] & t[16]);
      GrainGnn2: begin
        result_o = t[27] ^ t[32] ^ (t[4] & t[20]) ^ (t[6] & t[14] & t[18]) ^
            (t[24] & t[28] & t[29] & t[31]);
      end
      GrainHnn0: result_o = t[2] ^ t[15];
      GrainHnn1: result_o = t[4] ^ t[13];
      GrainHnn2: result_o = t[0] ^ t[9] ^ t[25];
      GrainHln0: result_o = t[13] & t[20];
      default:   result_o = 32'(window >> imm_i);
    endcase
  end

endmodule
