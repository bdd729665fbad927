/* Ibex's copy of the riscv-tests environment, without its set-up of the PMP. That expects to trap
 * past missing PMP registers through an mtvec of any alignment, and Ibex's has 256 bytes. */
#include_next "riscv_test.h"
#undef INIT_PMP
#define INIT_PMP
