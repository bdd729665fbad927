/* The lab's random functions, which harness.S includes. compile/generator.py has their addresses.
 *
 * To its caller, a result appears and nothing else changes. A fresh word meets only constants.
 * No other register is used, as ra waits in mscratch. Only the function that fills a buffer makes
 * stores, and the RAM's read buffer gets back the word that it had. Ibex reads the
 * registers that an immediate's bits name, so no two instructions in a row name one of the caller's.
 *
 * mepc points at the next fresh word. A simulation renews that word in place, and keeps the last
 * word read at REPLAY (see sim/native/soc.h). A board steps through a pool, in as many cycles. */

#define ZERO 32
#define REPLAY 64

  .macro function number
    .org LEAKLAB_GENERATOR + 0x80 + 0x80 * \number
    csrw mscratch, ra
  .endm

  .macro draw load, register
    lw zero, ZERO(ra)
    csrr \register, mepc
    addi \register, \register, LEAKLAB_POOL_STEP
    csrw mepc, \register
    \load \register, 0(\register)
  .endm

  .macro finish
    lw zero, ZERO(ra)
    lw zero, REPLAY(ra)
    nop
    csrr ra, mscratch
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
