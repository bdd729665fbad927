/* SPDX-License-Identifier: Apache-2.0
 *
 * The instructions that --ext adds, for C, C++ and .S files:   #include "ext.h"
 *
 *     --ext     defines                                  gives
 *     zbb       LEAKLAB_EXT_ZBB                          rv_andn(a, b), rv_rori(a, IMM), ...
 *     zbkb      LEAKLAB_EXT_ZBKB                         likewise, with rv_pack, rv_xperm4, ...
 *     custom    also LEAKLAB_EXT_CUSTOM, LEAKLAB_EXT_NAME  name_op(a, b, IMM) for name.op
 *
 * The protected forms are sec_andn, sec_name_op and so on. IMM must fold to a constant.
 * rv_rotr, rv_rotl and rv_and_not work with every extension, and with none. */
#ifndef LEAKLAB_EXT_H
#define LEAKLAB_EXT_H

#ifdef LEAKLAB_EXT
#include "ext_instructions.h"
#endif

#ifndef __ASSEMBLER__

typedef __UINT32_TYPE__ ext_word;

/* `counter` keeps the names of nested calls apart. */
#define EXT_RUN_(qualifier, counter, text, ...)                                  \
  __extension__({                                                                \
    ext_word EXT_NAME_(counter);                                                 \
    __asm__ qualifier __inline__(text : "=r"(EXT_NAME_(counter)) : __VA_ARGS__); \
    EXT_NAME_(counter);                                                          \
  })
#define EXT_NAME_(counter) ext_result_##counter

#define EXT_INLINE_ static inline __attribute__((always_inline)) ext_word

/* GCC 12 knows Zbkb by name, and makes no use of it. */
EXT_INLINE_ rv_rotr(ext_word word, unsigned amount) {
#ifdef LEAKLAB_EXT
  if (!__builtin_constant_p(amount)) return rv_ror(word, amount);
#ifdef __OPTIMIZE__
  if (!__builtin_constant_p(word) && amount % 32) return rv_rori(word, amount % 32);
#endif
#endif
  return word >> (amount & 31) | word << (-amount & 31);
}

EXT_INLINE_ rv_rotl(ext_word word, unsigned amount) { return rv_rotr(word, -amount); }

/* a & ~b */
EXT_INLINE_ rv_and_not(ext_word a, ext_word b) {
#ifdef LEAKLAB_EXT
  return rv_andn(a, b);
#else
  return a & ~b;
#endif
}

#endif
#endif
