// The HPC2 AND of Cassiers, Gregoire, Levi and Standaert, for any number of shares: the XOR of z
// is that of x AND that of y. Unlike in dom_and, the two sharings may depend on each other.
module hpc2_and #(
    parameter int Shares = 2
) (
    input  logic                           clk_i,
    input  logic [Shares-1:0]              y_i,
    input  logic [Shares*(Shares-1)/2-1:0] random_i,  // with y
    input  logic [Shares-1:0]              x_i,       // one cycle after y
    output logic [Shares-1:0]              z_o        // two cycles after y
);
  logic [Shares*(Shares-1)/2-1:0] random_q;

  always_ff @(posedge clk_i) random_q <= random_i;

  for (genvar i = 0; i < Shares; i++) begin : g_domain
    logic [Shares-1:0] terms;

    for (genvar j = 0; j < Shares; j++) begin : g_term
      logic y_q, product_q;

      always_ff @(posedge clk_i) product_q <= x_i[i] & y_q;

      if (i == j) begin : g_inner
        always_ff @(posedge clk_i) y_q <= y_i[j];
        assign terms[j] = product_q;
      end else begin : g_cross
        localparam int Pair = i > j ? i * (i - 1) / 2 + j : j * (j - 1) / 2 + i;
        logic correction_q;

        always_ff @(posedge clk_i) begin
          y_q          <= y_i[j] ^ random_i[Pair];
          correction_q <= ~x_i[i] & random_q[Pair];
        end
        assign terms[j] = product_q ^ correction_q;
      end
    end

    assign z_o[i] = ^terms;
  end
endmodule
