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
#pragma once

// clang-format off
#ifdef __ASSEMBLER__
.macro leaklab_marker kind
leaklab_\kind\()_\@:
.endm
#define LEAKLAB_START leaklab_marker start
#define LEAKLAB_STOP leaklab_marker stop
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
#endif
                                            // clang-format on
