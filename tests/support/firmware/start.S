/* Start-up code as a real firmware has it: gp and tp in use, and interrupts on the same stack. */
#define THREAD 0x7ead0000

  .section .text.init, "ax"
  .option push
  .option norvc
  .option norelax
  j exception
  .rept 31
    j interrupt
  .endr
  .globl _start
_start:
  la gp, __global_pointer$
  li tp, THREAD
  li sp, 0x200000
  .option pop
#ifdef INTERRUPTS
  li t0, 0x888
  csrw mie, t0
  csrsi mstatus, 8
#endif
  call main
  call check_pointers
  li a0, 1
halt:
  li t0, 0x80000000
  sw a0, 0(t0)
1:
  j 1b

exception:
  li a0, 2
  j halt

interrupt:
  addi sp, sp, -64
  sw ra, 0(sp)
  sw t0, 4(sp)
  .irp offset, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60
    sw tp, \offset(sp)
  .endr
  call check_pointers
  lw t0, -0x800(gp)
  addi t0, t0, 1
  sw t0, -0x800(gp)
  lw ra, 0(sp)
  lw t0, 4(sp)
  addi sp, sp, 64
  mret

check_pointers:
  .option push
  .option norelax
  la t0, __global_pointer$
  .option pop
  bne t0, gp, 1f
  li t0, THREAD
  bne t0, tp, 1f
  ret
1:
  li a0, 3
  j halt

  .section .ticks, "aw"
  .globl ticks
ticks:
  .word 0
