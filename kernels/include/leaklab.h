// SPDX-License-Identifier: Apache-2.0
//
// Markers that narrow the tested window to the code between them:
//
//     LEAKLAB_START();   in C, and without the brackets in a .S file
//     LEAKLAB_STOP();
//
// They are labels and add no instruction, so they cannot hide a leak by separating two shares.
// The compiler moves no memory access across them, but it may move arithmetic on registers.
#pragma once

// clang-format off
#ifdef __ASSEMBLER__
.macro leaklab_marker kind
leaklab_\kind\()_\@:
.endm
#define LEAKLAB_START leaklab_marker start
#define LEAKLAB_STOP leaklab_marker stop
#else
#define LEAKLAB_START() __asm__ volatile("leaklab_start_%=:" ::: "memory")
#define LEAKLAB_STOP() __asm__ volatile("leaklab_stop_%=:" ::: "memory")
#endif
                                            // clang-format on
