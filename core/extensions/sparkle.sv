// SPDX-License-Identifier: Apache-2.0

// All four rounds of Alzette in one cycle, and the two linear steps around it.
module sparkle_unit
  import custom_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,
  input  logic [2:0]  step_i,
  input  custom_op_e  op_i,
  input  logic [4:0]  imm_i,    // which constant
  input  logic [31:0] a_i,      // x
  input  logic [31:0] b_i,      // y
  output logic [31:0] result_o  // combinational
);

  localparam logic [31:0] Constants[8] = '{
    32'hb7e15162, 32'hbf715880, 32'h38b4da56, 32'h324e7738,
    32'hbb1185eb, 32'h4f7c7b57, 32'hcfbfa1c8, 32'hc2b3293d
  };
  localparam int unsigned RotationsOfY[4] = '{31, 17, 0, 24};
  localparam int unsigned RotationsOfX[4] = '{24, 17, 31, 16};

  function automatic logic [31:0] rotated_right(logic [31:0] word, int unsigned bits);
    return 32'({word, word} >> bits);
  endfunction

  logic [31:0] constant, sum, x, y;

  assign constant = Constants[imm_i[2:0]];
  assign sum      = a_i ^ b_i;

  always_comb begin
    {x, y} = {a_i, b_i};
    for (int round = 0; round < 4; round++) begin
      x += rotated_right(y, RotationsOfY[round]);
      y ^= rotated_right(x, RotationsOfX[round]);
      x ^= constant;
    end
  end

  always_comb begin
    unique case (op_i)
      SparkleEll:        result_o = {sum[15:0], sum[31:16] ^ sum[15:0]};
      SparkleRcon:       result_o = a_i ^ constant;
      SparkleWholeEnciX: result_o = x;
      default:           result_o = y;
    endcase
  end

endmodule
