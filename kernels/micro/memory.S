/* Each lets the shares meet in one place only, and y is whatever comes back from memory. They go
 * through the stack, because the latency core can mask only what the kernel itself has stored. */
#include "frame.inc"

begin micro_sw
  sw   x5, 0(sp)
  lw   x28, 0(sp)
  clear_write_buffer
  pause
  sw   x12, 0(sp)       /* meet */
  clear_read_buffer
  lw   x29, 0(sp)
  finish x28, x29

begin micro_lw
  mv   x28, x12
  sw   x5, 0(sp)
  pause
  lw   x12, 0(sp)       /* meet */
  sw   zero, 4(sp)
  sw   x28, 4(sp)
  clear_read_buffer
  mv   x29, sp
  lw   x29, 4(x29)      /* its base is its destination */
  finish x12, x29

/* Adds a byte to a word that is being put together. */
.macro gather word, byte, lane
  li   x31, 0
  slli x31, \byte, 8 * \lane
  or   \word, \word, x31
.endm

/* The bytes of one word have one mask, so the write buffer is cleared between them. */
begin micro_sb
  sw   x5, 0(sp)
  lw   x28, 0(sp)
  clear_write_buffer
  pause
  srli x14, x12, 8
  srli x15, x12, 16
  srli x16, x12, 24
  sb   x12, 0(sp)       /* meet */
  clear_write_buffer
  sb   x14, 1(sp)       /* meet */
  clear_write_buffer
  sb   x15, 2(sp)       /* meet */
  clear_write_buffer
  sb   x16, 3(sp)       /* meet */
  clear_read_buffer
  lw   x29, 0(sp)
  finish x28, x29

begin micro_lbu
  mv   x28, x12
  srli x14, x12, 8
  srli x15, x12, 16
  srli x16, x12, 24
  sw   x5, 0(sp)
  pause
  lbu  x12, 0(sp)       /* meet */
  lbu  x14, 1(sp)       /* meet */
  lbu  x15, 2(sp)       /* meet */
  lbu  x16, 3(sp)       /* meet */
  gather x12, x14, 1
  gather x12, x15, 2
  gather x12, x16, 3
  finish x12, x28

begin micro_write_buffer
  sw   x5, 0(sp)
  pause
  sw   x12, 4(sp)       /* meet */
  lw   x28, 0(sp)
  clear_read_buffer
  lw   x29, 4(sp)
  finish x28, x29

begin micro_read_buffer
  sw   x5, 0(sp)
  clear_write_buffer
  sw   x12, 4(sp)
  lw   x28, 0(sp)
  pause
  lw   x29, 4(sp)       /* meet */
  finish x28, x29
