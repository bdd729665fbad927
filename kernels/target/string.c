// The four functions that GCC may call even in freestanding code. A kernel's own take precedence.
#include <stddef.h>

__attribute__((weak)) void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}

__attribute__((weak)) void* memmove(void* to, const void* from, size_t size) {
  if (to < from) return memcpy(to, from, size);
  while (size-- > 0) ((char*)to)[size] = ((const char*)from)[size];
  return to;
}

__attribute__((weak)) void* memset(void* to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((char*)to)[i] = (char)value;
  return to;
}

__attribute__((weak)) int memcmp(const void* left, const void* right, size_t size) {
  const unsigned char *a = left, *b = right;
  for (size_t i = 0; i < size; i++) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}

#ifdef LEAKLAB_HARNESS
// Hardened code that needs mask seeds calls this. In a test, the harness has set them.
__attribute__((weak)) void leaklab_set_seeds(void) {}
#endif
