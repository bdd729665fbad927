// Counts rounds of two cycles: the first fills the AND gates' registers, and the second the state.
module round_control #(
    parameter int Rounds = 24
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       start_i,
    output logic [4:0] round_o,    // from 0
    output logic       advance_o,  // the round ends with this cycle
    output logic       done_o      // from the end of the last round until the next start
);
  logic busy_q, is_last;

  assign is_last = advance_o && round_o == 5'(Rounds - 1);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {busy_q, advance_o, done_o, round_o} <= '0;
    end else begin
      busy_q    <= start_i || (busy_q && !is_last);
      advance_o <= !start_i && busy_q && !advance_o;
      done_o    <= !start_i && (done_o || is_last);
      round_o   <= start_i ? '0 : round_o + 5'(advance_o);
    end
  end
endmodule
