/* SPDX-License-Identifier: Apache-2.0
 *
 * The sec.* instructions for a stock GNU assembler:   .include "sec.inc"
 *
 *     sec.and  rd, rs1, rs2        also or, xor, add, sub
 *     sec.andi rd, rs1, imm        also ori, xori, slli, srli
 *     sec.lw   rd,  rs1, imm, ms   also lbu; imm is 0 to 1023, and ms is a seed, 0 to 3
 *     sec.sw   rs2, rs1, imm, ms   also sb
 */
.ifndef .Lsec_included
.set .Lsec_included, 1

.macro sec_require name, what, value, highest
  .if (\value) < 0 || (\value) > \highest
    .error "\name: the \what must be from 0 to \highest, not \value"
  .endif
.endm

.macro sec_define_register name, opcode, funct3
  .macro \name rd:req, rs1:req, rs2:req
    .insn r \opcode, \funct3, 0, \rd, \rs1, \rs2
  .endm
.endm

.macro sec_define_immediate name, funct3
  .macro \name rd:req, rs1:req, imm:req
    .insn i 0x0b, \funct3, \rd, \rs1, \imm
  .endm
.endm

.macro sec_define_shift name, funct3
  .macro \name rd:req, rs1:req, amount:req
    sec_require \name, shift, "\amount", 31
    .insn i 0x0b, \funct3, \rd, \rs1, \amount
  .endm
.endm

/* The seed fills the top of a field that the assembler takes as signed. */
.macro sec_define_access name, format, funct3
  .macro \name data:req, base:req, offset:req, seed:req
    sec_require \name, offset, "\offset", 1023
    sec_require \name, seed, "\seed", 3
    .insn \format 0x2b, \funct3, \data, ((((\seed) ^ 2) - 2) * 1024 + ((\offset) & 1023))(\base)
  .endm
.endm

sec_define_register sec.and, 0x0b, 0
sec_define_register sec.or, 0x0b, 2
sec_define_register sec.xor, 0x0b, 4
sec_define_register sec.add, 0x5b, 0
sec_define_register sec.sub, 0x5b, 1
sec_define_immediate sec.andi, 1
sec_define_immediate sec.ori, 3
sec_define_immediate sec.xori, 5
sec_define_shift sec.slli, 6
sec_define_shift sec.srli, 7
sec_define_access sec.lw, i, 0
sec_define_access sec.sw, s, 1
sec_define_access sec.lbu, i, 2
sec_define_access sec.sb, s, 3

.endif
