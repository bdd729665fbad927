// The AES S-box on two shares, as a pipeline of eight stages: y0 ^ y1 = S(x0 ^ x1).
//
// It inverts in GF(16)[y] / (y^2 + y + Lambda). There the inverse of h y + l is (h y + h + l) / n,
// with the norm n = Lambda h^2 + h l + l^2. The norm is inverted in the same way over GF(4), where
// the inverse is the square. Every multiplier takes its operands straight from flip-flops.
module aes_sbox (
    input  logic        clk_i,
    input  logic [7:0]  x0_i, x1_i,
    input  logic [17:0] random_i,  // fresh in every cycle
    output logic [7:0]  y0_o, y1_o
);
  `include "tower.svh"

  localparam logic [3:0] Lambda = 4'h8;
  // Byte i is the image of bit i. The first has the powers of 0x7a, a root of the AES polynomial.
  // The second is its inverse, followed by the linear part of the S-box's affine map.
  localparam logic [63:0] IntoTower = 64'h9a_6a_f4_60_48_45_7a_01;
  localparam logic [63:0] OutOfTower = 64'h40_c8_39_f9_30_ab_06_1f;

  function automatic logic [7:0] mapped(input logic [63:0] images, input logic [7:0] value);
    mapped = '0;
    for (int i = 0; i < 8; i++) mapped = mapped ^ (images[8*i+:8] & {8{value[i]}});
  endfunction

  // Share 1 is in the high half of each. The digit is the stage.
  logic [7:0] high1, low1, squares1, norm2, inverse7_q, high7, sum7, high8, low8;
  logic [3:0] high3, low3, squares3, norm4, inverse5_q, high5, sum5, high6, low6;

  for (genvar s = 0; s < 2; s++) begin : g_domain
    logic [7:0] in_tower;
    logic [7*8-1:0] byte_q;  // stages 1 to 7
    logic [3*4-1:0] norm_q;  // stages 3 to 5

    assign in_tower = mapped(IntoTower, s == 0 ? x0_i : x1_i);

    always_ff @(posedge clk_i) begin
      byte_q <= {byte_q[6*8-1:8], byte_q[7:4], byte_q[7:4] ^ byte_q[3:0], in_tower};
      norm_q <= {norm_q[7:4], norm_q[3:2], norm_q[3:2] ^ norm_q[1:0], norm2[4*s+:4]};
    end

    assign {high1[4*s+:4], low1[4*s+:4]} = byte_q[7:0];
    assign {high3[2*s+:2], low3[2*s+:2]} = norm_q[3:0];
    assign {high5[2*s+:2], sum5[2*s+:2]} = norm_q[2*4+:4];
    assign {high7[4*s+:4], sum7[4*s+:4]} = byte_q[6*8+:8];
    assign squares1[4*s+:4] = gf16_mul(Lambda, gf16_square(byte_q[7:4])) ^ gf16_square(byte_q[3:0]);
    assign squares3[2*s+:2] = gf4_times_w(gf4_square(norm_q[3:2])) ^ gf4_square(norm_q[1:0]);
  end

  always_ff @(posedge clk_i) begin
    inverse5_q <= {gf4_square(norm4[3:2]), gf4_square(norm4[1:0])};
    inverse7_q <= {high6[3:2], low6[3:2], high6[1:0], low6[1:0]};
  end

  dom_multiplier #(4) u_norm (clk_i, high1, low1, squares1, random_i[3:0], norm2);
  dom_multiplier #(2) u_small_norm (clk_i, high3, low3, squares3, random_i[5:4], norm4);
  dom_multiplier #(2) u_small_high (clk_i, high5, inverse5_q, 4'b0, random_i[7:6], high6);
  dom_multiplier #(2) u_small_low (clk_i, sum5, inverse5_q, 4'b0, random_i[9:8], low6);
  dom_multiplier #(4) u_high (clk_i, high7, inverse7_q, 8'b0, random_i[13:10], high8);
  dom_multiplier #(4) u_low (clk_i, sum7, inverse7_q, 8'b0, random_i[17:14], low8);

  assign y0_o = mapped(OutOfTower, {high8[3:0], low8[3:0]}) ^ 8'h63;
  assign y1_o = mapped(OutOfTower, {high8[7:4], low8[7:4]});
endmodule
