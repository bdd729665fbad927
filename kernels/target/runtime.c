// What the C library and hardened code expect of a firmware. A kernel's own take precedence.
#include <stddef.h>

#define WEAK __attribute__((weak))
#define STOP() __asm__ volatile("ebreak")  // faults.py tells by the function's name what happened

// In a test, the harness has set the mask seeds.
WEAK void leaklab_set_seeds(void) {}

WEAK void _exit(int status) { STOP(); }
WEAK void abort(void) { STOP(); }
WEAK void __assert_func(const char* file, int line, const char* function, const char* text) {
  STOP();
}

// For -fstack-protector. The C library's would need a constructor.
WEAK unsigned __stack_chk_guard = 0xff0a0000;
WEAK void __stack_chk_fail(void) { STOP(); }

// It never fails, since a kernel that returned early would go untested.
WEAK void* sbrk(ptrdiff_t more) {
  static _Alignas(16) char heap[HEAP_BYTES];
  static size_t used;
  if (used + more > sizeof heap) STOP();
  used += more;
  return heap + used - more;
}

#if __has_include(<picolibc.h>)
#include <stdio.h>

static int discard(char letter, FILE* file) { return (unsigned char)letter; }
static FILE console = FDEV_SETUP_STREAM(discard, NULL, NULL, _FDEV_SETUP_WRITE);
WEAK FILE* const stdout = &console;
WEAK FILE* const stderr = &console;
#endif
