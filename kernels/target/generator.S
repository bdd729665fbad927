/* The lab's random functions, which harness.S includes. compile/generator.py has their addresses.
 *
 * To its caller, a result appears and nothing else changes. A fresh word meets only constants.
 * No other register is used, as ra waits in mscratch. Only the function that fills a buffer makes
 * stores, and the RAM's read buffer gets back the word that it had. Ibex reads the
 * registers that an immediate's bits name, so no two instructions in a row name one of the caller's.
 *
 * mepc points at the next fresh word. A simulation renews that word in place, and keeps the last
 * word read at REPLAY (see sim/native/soc.h). A board steps through a pool, in as many cycles.
 * For a core without CSRs, the SoC has a register at SCRATCH that passes the RAM's buffers by. */

#define ZERO 32
#define REPLAY 64
#define SCRATCH -4

  .macro function number
    .org LEAKLAB_GENERATOR + 0x80 + 0x80 * \number
#if LEAKLAB_HAS_CSRS
    csrw mscratch, ra
#else
    nop
    sw ra, SCRATCH(zero)
#endif
  .endm

  .macro draw load, register
    lw zero, ZERO(ra)
#if LEAKLAB_HAS_CSRS
    csrr \register, mepc
    addi \register, \register, LEAKLAB_POOL_STEP
    csrw mepc, \register
    \load \register, 0(\register)
#else
    .ifnc \register, ra
      li \register, 0
    .endif
    \load \register, 0(ra)
#endif
  .endm

  .macro finish
    lw zero, ZERO(ra)
    lw zero, REPLAY(ra)
    nop
#if LEAKLAB_HAS_CSRS
    csrr ra, mscratch
#else
    lw ra, SCRATCH(zero)
    nop
#endif
    ret
    nop
  .endm

  .macro fill load, store, bytes
1:  beq a0, a1, .Lfilled
    lla ra, .Lwords
    \store zero, 0(a0)
    draw \load, ra
    \store ra, 0(a0)
    li ra, 0
    addi a0, a0, \bytes
    beq zero, zero, 1b
  .endm

  .option push
  .option norvc
  .org LEAKLAB_GENERATOR
.Lwords:

  .set number, 0
  .irp load, lbu, lhu, lw
    function number
    lla ra, .Lwords
    draw \load, a0
    finish
    .set number, number + 1
  .endr

  function 3
  lla ra, .Lwords
  draw lw, a0
  draw lw, a1
  finish

  function 4
  lla ra, .Lwords
  draw lw, a0
  srli a0, a0, 1
  finish

  function 5
  add a1, a0, a1
  or ra, a0, a1
  andi ra, ra, 3
  bnez ra, .Lbytes
  fill lw, sw, 4
.Lbytes:
  fill lbu, sb, 1
.Lfilled:
  lla ra, .Lwords
  sw zero, ZERO(ra)
  li a0, 0
  finish
  .option pop
