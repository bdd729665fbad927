// SPDX-License-Identifier: Apache-2.0

// What the decoder of the compute extensions tells their units.
package compute_pkg;

  localparam logic [6:0] OpcodeCustom = 7'h7b;

  // At most one flag is set.
  typedef struct packed {
    logic inverts;  // andn, orn, xnor
    logic rotates;  // rol, ror, rori
    logic rev8;
    logic pack;     // and zext.h
    logic packh;
    logic brev8;
    logic zip;
    logic unzip;
    logic xperm4;
    logic xperm8;
    logic counts;   // clz, ctz, cpop
    logic extends_sign;
    logic orc;
    logic compares;  // min, minu, max, maxu
  } bitmanip_op_t;

endpackage
