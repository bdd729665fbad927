/* Calls the kernel once, between the trigger's edges. The host has put the shares, the randomness
 * and the mask seeds in RAM. compiler.py defines the LEAKLAB_ macros. On a board, the firmware
 * takes the reset, plays the host, and gets control back at the end. */

#ifndef LEAKLAB_GP
#define LEAKLAB_GP 0
#define LEAKLAB_TP 0
#endif

  .section .leaklab.harness, "ax"

/* Ibex enters here on any exception. The trigger stays high, which tells the host. */
#if LEAKLAB_HAS_CSRS
  li t0, LEAKLAB_TRAP_RECORD
  csrr t1, mcause
  sw t1, 0(t0)
  csrr t1, mepc
  sw t1, 4(t0)
  csrr t1, mtval
  sw t1, 8(t0)
#endif
  li t0, LEAKLAB_GPIO
  li t1, 1
  sw t1, 0(t0)
  j .Lhalt

  .org 0x80
  .globl leaklab_reset
leaklab_reset:
#ifdef LEAKLAB_FIRMWARE
  j firmware_start
  .globl leaklab_call
leaklab_call:
#endif
#if LEAKLAB_HAS_SEEDS
  li t0, LEAKLAB_SEEDS
  .irp seed, 0, 1, 2, 3
    lw t1, 4 * \seed(t0)
    csrw 0x800 + \seed, t1
  .endr
#endif

#if defined(LEAKLAB_POOL_STEP) && LEAKLAB_HAS_CSRS
  li t0, LEAKLAB_POOL - LEAKLAB_POOL_STEP
  csrw mepc, t0
#endif

/* Scrub both RAM buffers and the registers, so that the kernel meets nothing of ours. */
  li sp, LEAKLAB_STACK_TOP
  sw zero, -4(sp)
  lw zero, -4(sp)
  li ra, 0
  li tp, LEAKLAB_TP
  .irp register, t2, t3, t4, t5, t6, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    li \register, 0
  .endr
  li gp, LEAKLAB_GP
  LEAKLAB_PASS_ARGUMENTS

  li t0, LEAKLAB_GPIO
  li t1, 1
#if LEAKLAB_PASSES_VALUES
/* The bits of an offset would select registers, which now hold shares. */
  la ra, LEAKLAB_ENTRY
#endif
  sw t1, 0(t0)
#if LEAKLAB_PASSES_VALUES
  jalr ra
#elif LEAKLAB_FAR
  call LEAKLAB_ENTRY
#else
  jal LEAKLAB_ENTRY
#endif
  li t0, LEAKLAB_GPIO
#if LEAKLAB_ISOLATED
/* What t0 held would reach the write buffer's enable. */
  nop
#endif
  sw zero, 0(t0)
#if LEAKLAB_RETURNED
  nop
  li t0, LEAKLAB_RETURNED
  sw a0, 0(t0)
  sw a1, 4(t0)
#endif

.Lhalt:
#ifdef LEAKLAB_FIRMWARE
  j firmware_return
#endif
  li t0, LEAKLAB_HALT
  sw zero, 0(t0)
1:
  j 1b

#ifdef LEAKLAB_POOL_STEP
#include "generator.S"
#endif
