// Rounds of Subterranean 2.0 on two shares, in two cycles each.
module subterranean #(
    parameter int Rounds = 8
) (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic         start_i,  // takes the state in
    input  logic [256:0] state0_i, state1_i,
    input  logic [256:0] random_i,  // fresh in every cycle
    output logic         done_o,
    output logic [256:0] state0_o, state1_o
);
  logic [4:0] unused_round;
  logic advance;
  logic [256:0] product0, product1;

  // Bit i of the result is bit i + offset of the state.
  function automatic logic [256:0] ahead(input logic [256:0] state, input int offset);
    ahead = state >> offset | state << (257 - offset);
  endfunction

  function automatic logic [256:0] theta_and_pi(input logic [256:0] state);
    logic [256:0] mixed;
    mixed = state ^ ahead(state, 3) ^ ahead(state, 8);
    for (int i = 0; i < 257; i++) theta_and_pi[i] = mixed[12*i%257];
  endfunction

  round_control #(Rounds) u_control (clk_i, rst_ni, start_i, unused_round, advance, done_o);
  dom_and #(257) u_chi (
      .clk_i,
      .x0_i(~ahead(state0_o, 1)),
      .x1_i(ahead(state1_o, 1)),
      .y0_i(ahead(state0_o, 2)),
      .y1_i(ahead(state1_o, 2)),
      .random_i,
      .z0_o(product0),
      .z1_o(product1)
  );

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      state0_o <= state0_i;
      state1_o <= state1_i;
    end else if (advance) begin
      state0_o <= theta_and_pi(state0_o ^ product0 ^ 257'd1);
      state1_o <= theta_and_pi(state1_o ^ product1);
    end
  end
endmodule
