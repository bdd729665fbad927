// SPDX-License-Identifier: Apache-2.0
//
// Markers that narrow the tested window to the code between them:
//
//     LEAKLAB_START();   in C, and without the brackets in a .S file
//     LEAKLAB_STOP();
//
// They are labels and add no instruction, so they cannot hide a leak by separating two shares.
// The compiler moves no memory access across them, but it may move arithmetic on registers. So each
// also records its line, in a section that is not loaded, and the lab tests what was moved.
//
// Markers that make a value public, such as the verdict on a tag, from where it is unmasked:
//
//     LEAKLAB_DECLASSIFY(variable);               in a .S file, with a register
//     LEAKLAB_DECLASSIFY_BUFFER(pointer, bytes);  there, with a register, and a number or register
//
// These are labels too, whose names say which registers they mean.
#pragma once

// In a copy that never runs, the lab gives markers a size, to see which jumps lead past them.
#ifndef LEAKLAB_SPACER
#define LEAKLAB_SPACER
#endif

// clang-format off
#ifdef __ASSEMBLER__
.macro leaklab_marker kind
leaklab_\kind\()_\@:
.endm
#define LEAKLAB_START leaklab_marker start
#define LEAKLAB_STOP leaklab_marker stop
.macro leaklab_declassify what
leaklab_declassify_\what\()_\@: LEAKLAB_SPACER
.endm
#define LEAKLAB_DECLASSIFY(register) leaklab_declassify register##_4
#define LEAKLAB_DECLASSIFY_BUFFER(pointer, bytes) LEAKLAB_BUFFER_(pointer, bytes)
#define LEAKLAB_BUFFER_(pointer, bytes) leaklab_declassify buffer_##pointer##_##bytes
#else
#define LEAKLAB_TEXT_(tokens) #tokens
#define LEAKLAB_TEXT(macro) LEAKLAB_TEXT_(macro)
#define LEAKLAB_MARKER(kind) __extension__({                                    \
    __asm__(".pushsection .leaklab.markers, \"\"\n"                             \
            ".ascii \"" kind " " LEAKLAB_TEXT(__LINE__) " \"\n"                 \
            ".asciz " LEAKLAB_TEXT(__FILE__) "\n.popsection");                  \
    __asm__ volatile("leaklab_" kind "_%=:" ::: "memory");                      \
  })
#define LEAKLAB_START() LEAKLAB_MARKER("start")
#define LEAKLAB_STOP() LEAKLAB_MARKER("stop")
#if defined(__riscv) && __riscv_xlen == 32
#define LEAKLAB_LABEL_(kind) "leaklab_declassify_" kind "%0_%1_%=:" LEAKLAB_TEXT(LEAKLAB_SPACER)
// The compiler must forget where the value came from, or it would compare the shares instead.
#define LEAKLAB_WORD_(word, bytes) __asm__ volatile(LEAKLAB_LABEL_("") : "+r"(word) : "i"(bytes))
// Only for a word that steers no branch.
#define LEAKLAB_CONSTANT_(word) __asm__ volatile(LEAKLAB_LABEL_("") :: "r"(word), "i"(4))
#define LEAKLAB_DECLASSIFY(variable) __extension__({                            \
    _Static_assert(                                                             \
        !__builtin_types_compatible_p(__typeof__(variable)*, const __typeof__(variable)*), \
        "LEAKLAB_DECLASSIFY needs a variable that is not const, or the compiler may branch on its " \
        "shares. Remove the const, or use LEAKLAB_DECLASSIFY_BUFFER.");         \
    __typeof__((void)0, (variable)) leaklab_copy_ = (variable);                 \
    if (sizeof(variable) > 4) {                                                 \
      unsigned leaklab_low_ = (unsigned)leaklab_copy_;                          \
      unsigned leaklab_high_ = (unsigned)((unsigned long long)leaklab_copy_ >> 32); \
      LEAKLAB_WORD_(leaklab_low_, 4);                                           \
      LEAKLAB_WORD_(leaklab_high_, 4);                                          \
      leaklab_copy_ = (__typeof__(leaklab_copy_))(                              \
          (unsigned long long)leaklab_high_ << 32 | leaklab_low_);              \
    } else {                                                                    \
      LEAKLAB_WORD_(leaklab_copy_, sizeof(variable));                           \
    }                                                                           \
    (void)((variable) = leaklab_copy_);                                         \
  })
#define LEAKLAB_DECLASSIFY_BUFFER(pointer, bytes) __extension__({               \
    __asm__ volatile(LEAKLAB_LABEL_("buffer_")                                  \
                     :: "r"((const volatile void*)(pointer)), "ri"((unsigned)(bytes)) : "memory"); \
  })
#else
#define LEAKLAB_DECLASSIFY(variable) ((void)(variable))
#define LEAKLAB_CONSTANT_(word) ((void)(word))
#define LEAKLAB_DECLASSIFY_BUFFER(pointer, bytes) ((void)(pointer), (void)(bytes))
#endif
#endif
                                                                     // clang-format on
