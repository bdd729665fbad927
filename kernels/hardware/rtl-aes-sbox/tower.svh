// GF(4) is GF(2)[w] / (w^2 + w + 1), and GF(16) is GF(4)[z] / (z^2 + z + w). An element's high
// half is the coefficient of the variable, so GF(4) is the low half of GF(16).

function automatic logic [1:0] gf4_mul(input logic [1:0] a, input logic [1:0] b);
  gf4_mul = {((a[1] ^ a[0]) & (b[1] ^ b[0])) ^ (a[0] & b[0]), (a[1] & b[1]) ^ (a[0] & b[0])};
endfunction

function automatic logic [1:0] gf4_square(input logic [1:0] a);
  gf4_square = {a[1], a[1] ^ a[0]};
endfunction

function automatic logic [1:0] gf4_times_w(input logic [1:0] a);
  gf4_times_w = {a[1] ^ a[0], a[1]};
endfunction

function automatic logic [3:0] gf16_mul(input logic [3:0] a, input logic [3:0] b);
  logic [1:0] high, low;
  high     = gf4_mul(a[3:2], b[3:2]);
  low      = gf4_mul(a[1:0], b[1:0]);
  gf16_mul = {high ^ gf4_mul(a[3:2], b[1:0]) ^ gf4_mul(a[1:0], b[3:2]), gf4_times_w(high) ^ low};
endfunction

function automatic logic [3:0] gf16_square(input logic [3:0] a);
  gf16_square = {gf4_square(a[3:2]), gf4_times_w(gf4_square(a[3:2])) ^ gf4_square(a[1:0])};
endfunction
