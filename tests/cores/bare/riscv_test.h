/* An environment for the riscv-tests that needs no CSR. A pass raises the trigger. */
/* clang-format off */
#define RVTEST_RV32U
#define RVTEST_RV64U
#define TESTNUM gp
#define RVTEST_CODE_BEGIN .section .text.init; .org 0x80; .globl _start; _start:
#define RVTEST_CODE_END
#define RVTEST_PASS li t0, 0x80000000; li t1, 1; sw t1, 0(t0); 1: j 1b;
#define RVTEST_FAIL li t0, 0x20008; sw zero, 0(t0); 1: j 1b;
#define RVTEST_DATA_BEGIN .align 4;
#define RVTEST_DATA_END
