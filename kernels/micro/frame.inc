/* What every micro-benchmark does around the instructions that it tests, after section 9.6.3 of
 * the thesis. None of this leaks on any core, so a leak is always at a line marked "meet".
 *
 * a0 points at the shares of x, a1 at the public p, a2 at the random r, and a3 at y. */

/* Leaves the shares of x in x5 and x12, r in x6, p in x7, and 16 bytes of stack. */
.macro begin name
  .section .text.\name, "ax"
  .globl \name
\name:
  addi sp, sp, -16
  lw   x6, 0(a2)
  lw   x5, 0(a0)
  lw   x7, 0(a1)
  lw   x12, 4(a0)
  clear_read_buffer
.endm

/* Makes the two registers the shares of y. */
.macro finish first, second
  sw   zero, 0(a3)
  sw   \first, 0(a3)
  sw   zero, 4(a3)
  sw   \second, 4(a3)
  addi sp, sp, 16
  ret
.endm

/* Keeps shares out of consecutive instructions, as the thesis does. */
.macro pause
  and  x6, x6, x6
.endm

.macro clear_read_buffer
  lw   zero, 0(a1)
.endm

.macro clear_write_buffer
  sw   zero, 12(sp)
.endm
