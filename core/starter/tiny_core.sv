// SPDX-License-Identifier: Apache-2.0

// A small RV32I processor to stand in for yours: fetch, decode, and execute. Operands wait in
// registers between the last two, and a result is forwarded to them. A load takes two cycles.
module tiny_core #(
  parameter logic [31:0] ResetAddr = '0
) (
  input  logic        clk_i, rst_ni,
  output logic        fetch_req_o,
  output logic [31:0] fetch_addr_o,
  input  logic [31:0] fetch_data_i,  // stays until the next request is answered
  output logic        data_req_o, data_we_o,
  output logic [3:0]  data_be_o,
  output logic [31:0] data_addr_o, data_wdata_o,
  input  logic        data_valid_i,
  input  logic [31:0] data_rdata_i,
  output logic        trap_o
);

  localparam logic [6:0] Load = 7'h03, Fence = 7'h0f, Immediate = 7'h13, Auipc = 7'h17;
  localparam logic [6:0] Store = 7'h23, Register = 7'h33, Lui = 7'h37;
  localparam logic [6:0] Branch = 7'h63, Jalr = 7'h67, Jal = 7'h6f;

  logic [31:0] registers[32];
  logic [31:0] decode_pc_q, execute_pc_q, instr_q, a_q, b_q;
  logic        decodes_q, executes_q, waited_q;
  logic [31:0] port_a, port_b, immediate, operand, result, loaded, written;
  logic [6:0]  opcode;
  logic [4:0]  rs1, rs2, rd;
  logic [2:0]  funct3;
  logic        waits, done, writes, holds, jumps;

  // Fetch and decode

  assign fetch_req_o  = !waits;
  assign fetch_addr_o = jumps ? result & ~32'd1 : decode_pc_q + 32'd4;

  assign {rs2, rs1} = fetch_data_i[24:15];
  assign port_a     = rs1 == '0 ? '0 : writes && rs1 == rd ? written : registers[rs1];
  assign port_b     = rs2 == '0 ? '0 : writes && rs2 == rd ? written : registers[rs2];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {decodes_q, executes_q} <= '0;
      decode_pc_q             <= ResetAddr - 32'd4;
    end else if (!waits) begin
      {decodes_q, executes_q}     <= {1'b1, decodes_q && !jumps};
      {decode_pc_q, execute_pc_q} <= {fetch_addr_o, decode_pc_q};
      {instr_q, a_q, b_q}         <= {fetch_data_i, port_a, port_b};
    end
  end

  // Execute

  assign {funct3, rd, opcode} = instr_q[14:0];
  assign operand = opcode == Register ? b_q : immediate;

  always_comb begin
    case (opcode)
      Lui, Auipc: immediate = {instr_q[31:12], 12'b0};
      Store:      immediate = 32'($signed({instr_q[31:25], rd}));
      Branch:     immediate = 32'($signed({instr_q[31], rd[0], instr_q[30:25], rd[4:1], 1'b0}));
      Jal:        immediate = 32'($signed({instr_q[31], instr_q[19:12], instr_q[20],
                                           instr_q[30:21], 1'b0}));
      default:    immediate = 32'($signed(instr_q[31:20]));
    endcase
  end

  always_comb begin
    case (opcode)
      Lui:                result = immediate;
      Auipc, Branch, Jal: result = execute_pc_q + immediate;
      Load, Store, Jalr:  result = a_q + immediate;
      default:
        case (funct3)
          3'd0: result = opcode == Register && instr_q[30] ? a_q - operand : a_q + operand;
          3'd1: result = a_q << operand[4:0];
          3'd2: result = 32'($signed(a_q) < $signed(operand));
          3'd3: result = 32'(a_q < operand);
          3'd4: result = a_q ^ operand;
          3'd5: result = 32'($signed({instr_q[30] && a_q[31], a_q}) >>> operand[4:0]);
          3'd6: result = a_q | operand;
          3'd7: result = a_q & operand;
        endcase
    endcase
  end

  assign holds = !funct3[2] ? a_q == b_q : funct3[1] ? a_q < b_q : $signed(a_q) < $signed(b_q);
  assign jumps = executes_q && (opcode == Branch ? holds != funct3[0] : opcode inside {Jal, Jalr});

  assign waits        = executes_q && opcode == Load && !(waited_q && data_valid_i);
  assign done         = executes_q && !waits;
  assign data_we_o    = opcode == Store;
  assign data_req_o   = waits || (executes_q && data_we_o);
  assign data_addr_o  = result;
  assign data_be_o    = {{2{funct3[1]}}, |funct3[1:0], 1'b1} << result[1:0];
  assign data_wdata_o = data_we_o ? b_q << {result[1:0], 3'b0} : '0;
  assign loaded       = data_rdata_i >> {result[1:0], 3'b0};

  always_comb begin
    written = opcode inside {Jal, Jalr} ? execute_pc_q + 32'd4 : result;
    if (opcode == Load && done) begin
      written = funct3[1] ? loaded
              : funct3[0] ? {{16{loaded[15] && !funct3[2]}}, loaded[15:0]}
              :             {{24{loaded[7] && !funct3[2]}}, loaded[7:0]};
    end
  end

  assign writes = done && opcode inside {Load, Immediate, Register, Lui, Auipc, Jal, Jalr};
  assign trap_o = done && !writes && !(opcode inside {Store, Branch, Fence});

  always_ff @(posedge clk_i) begin
    waited_q <= waits;
    if (writes && rd != '0) registers[rd] <= written;
  end

endmodule
