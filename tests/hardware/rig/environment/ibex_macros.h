/* What Ibex's copy of the riscv-tests environment asks of a testbench. A pass writes 1. */
#define SIGNATURE_ADDR 0x80000000
#define CORE_STATUS 0
#define FINISHED_IRQ 0
#define TEST_RESULT 1
#define TEST_PASS 0
#define TEST_FAIL 1
