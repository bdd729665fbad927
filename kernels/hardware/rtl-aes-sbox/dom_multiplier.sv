// z = x * y + addend in GF(4) or GF(16), one cycle later, masked as in dom_and.
// Each port has share 1 in its high half.
module dom_multiplier #(
    parameter int Width = 4
) (
    input  logic               clk_i,
    input  logic [2*Width-1:0] x_i, y_i, addend_i,
    input  logic [Width-1:0]   random_i,
    output logic [2*Width-1:0] z_o
);
  `include "tower.svh"

  for (genvar s = 0; s < 2; s++) begin : g_domain
    logic [3:0] x, own, other;
    logic [Width-1:0] inner_q, cross_q;

    assign x     = 4'(x_i[Width*s+:Width]);
    assign own   = 4'(y_i[Width*s+:Width]);
    assign other = 4'(y_i[Width*(1-s)+:Width]);

    always_ff @(posedge clk_i) begin
      inner_q <= Width'(gf16_mul(x, own)) ^ addend_i[Width*s+:Width];
      cross_q <= Width'(gf16_mul(x, other)) ^ random_i;
    end

    assign z_o[Width*s+:Width] = inner_q ^ cross_q;
  end
endmodule
