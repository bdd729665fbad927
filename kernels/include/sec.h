/* SPDX-License-Identifier: Apache-2.0
 *
 * The sec.* instructions for C and C++, with a stock GCC:   #include "sec.h"
 *
 *     sec_and(a, b)                      also or, xor, add, sub
 *     sec_andi(a, IMM)                   also ori, xori (-2048 to 2047), slli, srli (0 to 31)
 *     sec_lw(base, OFFSET, SEED)         also lbu; OFFSET is 0 to 1023 bytes, and SEED is 0 to 3
 *     sec_sw(value, base, OFFSET, SEED)  also sb
 *     sec_set_seed(SEED, value)          on the latency core only
 *
 * Arguments in capitals are constants. Each call is one instruction, which the compiler keeps, and
 * keeps in order. Around them it may still copy or spill a share with ordinary instructions, so
 * test what it emits. */
#ifndef LEAKLAB_SEC_H
#define LEAKLAB_SEC_H

#ifdef __cplusplus
#define SEC_ASSERT_ static_assert
#else
#define SEC_ASSERT_ _Static_assert
#endif

/* Not uint32_t: a toolchain without a C library has no stdint.h, unless told -ffreestanding. */
typedef __UINT32_TYPE__ sec_word;

#define SEC_REQUIRE_(what, value, lowest, highest)                               \
  SEC_ASSERT_((long long)(value) >= (lowest) && (long long)(value) <= (highest), \
              "the " what " must be from " #lowest " to " #highest)

#define SEC_DEFINE_(name, encoding)                                                          \
  static inline __attribute__((always_inline)) sec_word name(sec_word a, sec_word b) {       \
    sec_word result;                                                                         \
    __asm__ volatile(".insn r " encoding ", 0, %0, %1, %2" : "=r"(result) : "r"(a), "r"(b)); \
    return result;                                                                           \
  }

SEC_DEFINE_(sec_and, "0x0b, 0")
SEC_DEFINE_(sec_or, "0x0b, 2")
SEC_DEFINE_(sec_xor, "0x0b, 4")
SEC_DEFINE_(sec_add, "0x5b, 0")
SEC_DEFINE_(sec_sub, "0x5b, 1")

/* `counter` keeps the names of nested calls apart. */
#define SEC_IMMEDIATE_(funct3, a, imm, what, lowest, highest, counter) \
  __extension__({                                                      \
    SEC_REQUIRE_(what, imm, lowest, highest);                          \
    sec_word SEC_NAME_(counter);                                       \
    __asm__ volatile(".insn i 0x0b, " #funct3 ", %0, %1, %2"           \
                     : "=r"(SEC_NAME_(counter))                        \
                     : "r"((sec_word)(a)), "i"((int)(imm)));           \
    SEC_NAME_(counter);                                                \
  })
#define SEC_NAME_(counter) sec_result_##counter

#define sec_andi(a, imm) SEC_IMMEDIATE_(1, a, imm, "immediate", -2048, 2047, __COUNTER__)
#define sec_ori(a, imm) SEC_IMMEDIATE_(3, a, imm, "immediate", -2048, 2047, __COUNTER__)
#define sec_xori(a, imm) SEC_IMMEDIATE_(5, a, imm, "immediate", -2048, 2047, __COUNTER__)
#define sec_slli(a, amount) SEC_IMMEDIATE_(6, a, amount, "shift", 0, 31, __COUNTER__)
#define sec_srli(a, amount) SEC_IMMEDIATE_(7, a, amount, "shift", 0, 31, __COUNTER__)

/* The seed fills the top of a field that the assembler takes as signed. */
#define SEC_FIELD_(offset, seed) ((((int)(seed) ^ 2) - 2) * 1024 + (int)(offset))

#define SEC_LOAD_(funct3, base, offset, seed, counter)          \
  __extension__({                                               \
    SEC_REQUIRE_("offset", offset, 0, 1023);                    \
    SEC_REQUIRE_("seed", seed, 0, 3);                           \
    sec_word SEC_NAME_(counter);                                \
    __asm__ volatile(".insn i 0x2b, " #funct3 ", %0, %2(%1)"    \
                     : "=r"(SEC_NAME_(counter))                 \
                     : "r"(base), "i"(SEC_FIELD_(offset, seed)) \
                     : "memory");                               \
    SEC_NAME_(counter);                                         \
  })

#define SEC_STORE_(funct3, value, base, offset, seed)                                   \
  do {                                                                                  \
    SEC_REQUIRE_("offset", offset, 0, 1023);                                            \
    SEC_REQUIRE_("seed", seed, 0, 3);                                                   \
    __asm__ volatile(".insn s 0x2b, " #funct3 ", %0, %2(%1)"                            \
                     :                                                                  \
                     : "r"((sec_word)(value)), "r"(base), "i"(SEC_FIELD_(offset, seed)) \
                     : "memory");                                                       \
  } while (0)

#define sec_lw(base, offset, seed) SEC_LOAD_(0, base, offset, seed, __COUNTER__)
#define sec_lbu(base, offset, seed) SEC_LOAD_(2, base, offset, seed, __COUNTER__)
#define sec_sw(value, base, offset, seed) SEC_STORE_(1, value, base, offset, seed)
#define sec_sb(value, base, offset, seed) SEC_STORE_(3, value, base, offset, seed)

/* csrw 0x800 + seed, spelt so that it needs no Zicsr in -march. */
#define sec_set_seed(seed, value)                                        \
  do {                                                                   \
    SEC_REQUIRE_("seed", seed, 0, 3);                                    \
    __asm__ volatile(".insn i 0x73, 1, zero, %0, %1"                     \
                     :                                                   \
                     : "r"((sec_word)(value)), "i"((int)(seed) - 2048)); \
  } while (0)

#endif
