// The permutation Friet-PC on two shares, in two cycles a round. The limb a is the lowest.
//
// The state is kept after a round's linear steps, so that the AND has its operands from flip-flops.
module friet (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic         start_i,  // takes the state in
    input  logic [383:0] state0_i, state1_i,
    input  logic [127:0] random_i,  // fresh in every cycle
    output logic         done_o,
    output logic [383:0] state0_o, state1_o
);
  // Four bits for each round, from the last. Odd rounds have them sixteen places higher.
  localparam logic [95:0] Constants = 96'h9c6b_5ade_f731_8429_c6b5_adef;

  logic [4:0] round, next_round;
  logic advance;
  logic [3:0] digits;
  logic [15:0] spread;
  logic [127:0] round_constant, product0, product1;
  logic [383:0] ended0, ended1;

  function automatic logic [127:0] rotated(input logic [127:0] limb, input int bits);
    rotated = limb << bits | limb >> (128 - bits);
  endfunction

  function automatic logic [383:0] linear_steps(input logic [383:0] state);
    logic [127:0] a, b, c;
    {c, b, a} = state;
    {c, b, a} = {a, c, a ^ b ^ c};
    b = b ^ rotated(c, 1);
    c = c ^ rotated(b, 80);
    linear_steps = {c, a ^ b ^ c, a};
  endfunction

  round_control #(24) u_control (clk_i, rst_ni, start_i, round, advance, done_o);
  dom_and #(128) u_and (
      .clk_i,
      .x0_i(rotated(state0_o[255:128], 36)),
      .x1_i(rotated(state1_o[255:128], 36)),
      .y0_i(rotated(state0_o[383:256], 67)),
      .y1_i(rotated(state1_o[383:256], 67)),
      .random_i,
      .z0_o(product0),
      .z1_o(product1)
  );

  assign next_round     = start_i ? '0 : round + 5'd1;
  assign digits         = 4'(Constants >> {next_round, 2'b0});
  assign spread         = {3'b0, digits[3], 3'b0, digits[2], 3'b0, digits[1], 3'b0, digits[0]};
  assign round_constant = next_round[0] ? 128'({spread, 16'b0}) : 128'(spread);
  assign ended0         = start_i ? state0_i : state0_o ^ 384'(product0);
  assign ended1         = start_i ? state1_i : state1_o ^ 384'(product1);

  always_ff @(posedge clk_i) begin
    if (start_i || advance) begin
      state0_o <= next_round == 5'd24 ? ended0 : linear_steps(ended0 ^ {round_constant, 256'b0});
      state1_o <= next_round == 5'd24 ? ended1 : linear_steps(ended1);
    end
  end
endmodule
