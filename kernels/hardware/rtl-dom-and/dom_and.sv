// The domain-oriented AND of Gross, Mangard and Korak, for two shares and Width bits at once:
// z0 ^ z1 = (x0 ^ x1) & (y0 ^ y1), one cycle later.
//
// The sharings of x and y must be independent, and each must come straight from flip-flops.
module dom_and #(
    parameter int Width = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] x0_i, x1_i,
    input  logic [Width-1:0] y0_i, y1_i,
    input  logic [Width-1:0] random_i,  // fresh in every cycle
    output logic [Width-1:0] z0_o, z1_o
);
  logic [Width-1:0] inner0_q, inner1_q, cross0_q, cross1_q;

  // No glitch can carry a cross product past its register, to meet the other share.
  always_ff @(posedge clk_i) begin
    inner0_q <= x0_i & y0_i;
    inner1_q <= x1_i & y1_i;
    cross0_q <= (x0_i & y1_i) ^ random_i;
    cross1_q <= (x1_i & y0_i) ^ random_i;
  end

  assign z0_o = inner0_q ^ cross0_q;
  assign z1_o = inner1_q ^ cross1_q;
endmodule
