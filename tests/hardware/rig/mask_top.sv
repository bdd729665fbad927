// The mask generator at 1, 2, 3, 4 and all 16 rounds.
module mask_top (
  input  logic        enable_i,
  input  logic [31:0] address_i,
  input  logic [31:0] seed_i,
  output logic [31:0] masks_o[5]
);

  for (genvar i = 0; i < 5; i++) begin : g_rounds
    ise_mask_generator #(
      .Rounds(i < 4 ? i + 1 : 16)
    ) u_mask (
      .enable_i,
      .address_i(address_i[31:2]),
      .seed_i,
      .mask_o   (masks_o[i])
    );
  end

endmodule
