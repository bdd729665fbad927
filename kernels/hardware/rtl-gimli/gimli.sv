// The Gimli permutation on two shares, in two cycles a round. Word i of the state is at bit 32 i.
module gimli (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic         start_i,  // takes the state in
    input  logic [383:0] state0_i, state1_i,
    input  logic [383:0] random_i,  // fresh in every cycle
    output logic         done_o,
    output logic [383:0] state0_o, state1_o
);
  logic [4:0] round, number;
  logic advance;
  logic [383:0] left0, left1, right0, right1, product0, product1;

  // The rows x, y and z, as the SP-box takes them.
  function automatic logic [383:0] rotated(input logic [383:0] state);
    rotated = state;
    for (int c = 0; c < 4; c++) begin
      rotated[32*c+:32]     = {state[32*c+:8], state[32*c+8+:24]};
      rotated[128+32*c+:32] = {state[128+32*c+:23], state[128+32*c+23+:9]};
    end
  endfunction

  function automatic logic [127:0] shifted(input logic [127:0] row, input int bits);
    for (int c = 0; c < 4; c++) shifted[32*c+:32] = row[32*c+:32] << bits;
  endfunction

  // The SP-box has x & y, x | z and y & z, where x | z is x ^ z ^ (x & z). Shifting the operands
  // leaves products of zeros, which give the lowest bits new masks too. Without those, a bit of x
  // would move to z with its mask, and its two shares would follow each other into one AND.
  function automatic logic [767:0] operands(input logic [383:0] state);
    logic [127:0] x, y, z;
    {z, y, x} = rotated(state);
    operands  = {
      shifted(y, 2), shifted(x, 1), shifted(x, 3), shifted(z, 2), shifted(z, 1), shifted(y, 3)
    };
  endfunction

  function automatic logic [383:0] next_state(input logic [383:0] state,
                                              input logic [383:0] product, input logic [1:0] swap);
    logic [127:0] x, y, z;
    {z, y, x} = rotated(state);
    {z, y, x} = {x ^ shifted(z, 1), y ^ x ^ shifted(x ^ z, 1), z ^ y} ^ product;
    if (swap == 2'd0) x = {x[95:64], x[127:96], x[31:0], x[63:32]};
    else if (swap == 2'd2) x = {x[63:0], x[127:64]};
    next_state = {z, y, x};
  endfunction

  round_control #(24) u_control (clk_i, rst_ni, start_i, round, advance, done_o);
  dom_and #(384) u_and (clk_i, left0, left1, right0, right1, random_i, product0, product1);

  assign number          = 5'd24 - round;
  assign {left0, right0} = operands(state0_o);
  assign {left1, right1} = operands(state1_o);

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      state0_o <= state0_i;
      state1_o <= state1_i;
    end else if (advance) begin
      state0_o <= next_state(state0_o, product0, number[1:0])
                  ^ (number[1:0] == 2'd0 ? 384'({24'h9e3779, 3'b0, number}) : '0);
      state1_o <= next_state(state1_o, product1, number[1:0]);
    end
  end
endmodule
