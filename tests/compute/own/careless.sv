// The unit of careless.py.
module careless_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,
  input  logic [31:0] a_i,
  input  logic [31:0] b_i,
  output logic [31:0] result_o
);

  logic [31:0] words[2];
  logic [31:0] stage;

  assign result_o = op_i == CarelessPut ? words[imm_i[0]] : op_i == CarelessXor ? stage : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      words <= '{default: '0};
      stage <= '0;
    end else if (enable_i) begin
      if (op_i == CarelessPut) words[imm_i[0]] <= a_i;
      if (op_i == CarelessWipe) words <= '{default: '0};
      if (op_i == CarelessXor) stage <= a_i ^ b_i;
    end
  end

endmodule
