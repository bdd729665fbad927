// The unit of demo.py.
module demo_unit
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

  function automatic logic [31:0] rotated(logic [31:0] word, logic [4:0] amount);
    return 32'({word, word} >> amount);
  endfunction

  logic [31:0] sum_q, kept_q;

  always_comb begin
    case (op_i)
      DemoXorror: result_o = a_i ^ rotated(b_i, imm_i);
      DemoChi:    result_o = a_i ^ (~rotated(a_i, 1) & rotated(a_i, 2));
      DemoSpread: result_o = a_i ^ rotated(a_i, {imm_i[2:0], 2'd1}) ^ rotated(a_i, 7);
      DemoAdd2:   result_o = sum_q + b_i;
      DemoPut:    result_o = kept_q ^ a_i;
      default:    result_o = kept_q;
    endcase
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      sum_q  <= '0;
      kept_q <= '0;
    end else begin
      sum_q <= enable_i && op_i == DemoAdd2 && step_i == 1 ? a_i + b_i : '0;
      if (enable_i && op_i == DemoPut) kept_q <= result_o;
      if (enable_i && op_i == DemoTake && step_i == 1) kept_q <= '0;
    end
  end

endmodule
