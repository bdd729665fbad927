// SPDX-License-Identifier: Apache-2.0

// The mask of a memory word: the low 32 bits of Keccak-p[100, Rounds] (FIPS 202) of the state
// {zeros, word address, seed}. Lane (x, y) is bits 4 * (x + 5 * y) and up.
module ise_mask_generator #(
  parameter int unsigned Rounds = 3
) (
  input  logic        enable_i,  // the mask is zero without it
  input  logic [31:2] address_i,
  input  logic [31:0] seed_i,
  output logic [31:0] mask_o     // combinational
);

  typedef logic [3:0] lane_t;

  localparam int unsigned FullRounds = 16;

  // FIPS 202's round constants and rho offsets, cut down to four-bit lanes.
  localparam lane_t RoundConstant[FullRounds] = '{
    4'h1, 4'h2, 4'ha, 4'h0, 4'hb, 4'h1, 4'h1, 4'h9, 4'ha, 4'h8, 4'h9, 4'ha, 4'hb, 4'hb, 4'h9, 4'h3
  };
  localparam int unsigned RhoOffset[25] = '{
    0, 1, 2, 0, 3,
    0, 0, 2, 3, 0,
    3, 2, 3, 1, 3,
    1, 1, 3, 1, 0,
    2, 2, 1, 0, 2
  };

  function automatic lane_t rotate(lane_t lane, int unsigned offset);
    return (lane << offset) | (lane >> (4 - offset));
  endfunction

  function automatic logic [31:0] mask_of(logic [99:0] initial_state);
    lane_t state[25], moved[25], parity[5];
    logic [31:0] mask;

    for (int i = 0; i < 25; i++) state[i] = initial_state[4*i+:4];

    for (int round = FullRounds - Rounds; round < FullRounds; round++) begin
      for (int x = 0; x < 5; x++) begin
        parity[x] = state[x] ^ state[x+5] ^ state[x+10] ^ state[x+15] ^ state[x+20];
      end
      // theta, rho and pi
      for (int x = 0; x < 5; x++) begin
        for (int y = 0; y < 5; y++) begin
          moved[y+5*((2*x+3*y)%5)] =
              rotate(state[x+5*y] ^ parity[(x+4)%5] ^ rotate(parity[(x+1)%5], 1), RhoOffset[x+5*y]);
        end
      end
      // chi and iota
      for (int x = 0; x < 5; x++) begin
        for (int y = 0; y < 5; y++) begin
          state[x+5*y] = moved[x+5*y] ^ (~moved[(x+1)%5+5*y] & moved[(x+2)%5+5*y]);
        end
      end
      state[0] ^= RoundConstant[round];
    end

    for (int i = 0; i < 8; i++) mask[4*i+:4] = state[i];
    return mask;
  endfunction

  always_comb begin
    mask_o = '0;
    if (enable_i) mask_o = mask_of({38'b0, address_i, seed_i});
  end

endmodule
