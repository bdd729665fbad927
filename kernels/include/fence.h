/* SPDX-License-Identifier: Apache-2.0
 *
 * The fence for C and C++, with a stock GCC:   #include "fence.h"
 *
 *     fence_leak(FENCE_READ_BUFFER | FENCE_ADDRESS);
 *
 * The argument is a constant. The compiler moves no load or store across the fence, but it may
 * move arithmetic, and it chooses the registers. So test what it emits. */
#ifndef LEAKLAB_FENCE_H
#define LEAKLAB_FENCE_H

#define FENCE_READ_BUFFER 1
#define FENCE_WRITE_BUFFER 2
#define FENCE_ADDRESS 4
#define FENCE_MISALIGNED 8
#define FENCE_MULTIPLIER 16
#define FENCE_DIVIDER 32
#define FENCE_EVERYTHING 63

#ifdef __cplusplus
#define FENCE_ASSERT_ static_assert
#else
#define FENCE_ASSERT_ _Static_assert
#endif

#define fence_leak(resources)                                                                 \
  do {                                                                                        \
    FENCE_ASSERT_(((resources) | FENCE_EVERYTHING) == FENCE_EVERYTHING,                       \
                  "the resources must be FENCE_* constants");                                 \
    __asm__ volatile(".insn i 0x2b, 7, zero, zero, %0" : : "i"((resources) * 32) : "memory"); \
  } while (0)

#endif
