// The vector types of one instruction set. Only vector_path.cpp includes this, and what it brings
// in must not use the standard library's inline functions: the linker would keep one copy of each,
// perhaps with instructions that the processor lacks.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "native/vector_path.h"

namespace leaklab::LEAKLAB_PATH {

constexpr size_t kVectorBytes = LEAKLAB_VECTOR_BYTES;

using Bits = uint64_t __attribute__((vector_size(kVectorBytes)));
using Words = uint32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = uint16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = uint8_t __attribute__((vector_size(kVectorBytes)));

inline Bits load(const uint8_t* from) {
  Bits value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

inline void store(uint8_t* to, Bits value) { __builtin_memcpy(to, &value, sizeof value); }

#if LEAKLAB_VECTOR_BYTES == 64
// Any function of three bits, by its truth table. `a` is the highest bit of the row's number.
template <int kTable>
inline Bits ternary(Bits a, Bits b, Bits c) {
  return (Bits)_mm512_ternarylogic_epi64((__m512i)a, (__m512i)b, (__m512i)c, kTable);
}
#endif

inline Shorts half_as_shorts(Bytes bytes, size_t half) {
#if LEAKLAB_VECTOR_BYTES == 32
  const __m256i all = (__m256i)bytes;
  return (Shorts)_mm256_cvtepu8_epi16(half ? _mm256_extracti128_si256(all, 1)
                                           : _mm256_castsi256_si128(all));
#elif LEAKLAB_VECTOR_BYTES == 64
  __m256i halves[2];
  __builtin_memcpy(halves, &bytes, sizeof bytes);
  return (Shorts)_mm512_cvtepu8_epi16(halves[half]);
#else
  uint8_t __attribute__((vector_size(kVectorBytes / 2))) halves[2];
  __builtin_memcpy(halves, &bytes, sizeof bytes);
  return __builtin_convertvector(halves[half], Shorts);
#endif
}

template <int kDistance, int kRows = 8>
inline void swap_bits(Bits (&rows)[8], uint64_t mask) {
#pragma GCC unroll 8
  for (int i = 0; i < 8; i++) {
    if (i & kDistance || i >= kRows) continue;
    const Bits low = rows[i], high = rows[i + kDistance];
#if LEAKLAB_VECTOR_BYTES == 64
    constexpr int kFirstWhereMasked = 0xe4;
    rows[i] = ternary<kFirstWhereMasked>(low, high << kDistance, Bits{} + mask);
    rows[i + kDistance] = ternary<kFirstWhereMasked>(low >> kDistance, high, Bits{} + mask);
#else
    const Bits moved = ((low >> kDistance) ^ high) & mask;
    rows[i] = low ^ moved << kDistance, rows[i + kDistance] = high ^ moved;
#endif
  }
}

// In every byte position, bit k of row i changes places with bit i of row k. Rows from kRows
// on, an even number, must be zero.
template <int kRows = 8>
inline void transpose_rows(Bits (&rows)[8]) {
  swap_bits<1, kRows>(rows, 0x5555555555555555);
  swap_bits<2>(rows, 0x3333333333333333);
  swap_bits<4>(rows, 0x0f0f0f0f0f0f0f0f);
}

inline void transpose(const uint8_t* from, uint8_t* to) {
  for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
    Bits rows[8];
    for (int i = 0; i < 8; i++) rows[i] = load(from + i * kPlaneBytes + part);
    transpose_rows(rows);
    for (int i = 0; i < 8; i++) store(to + i * kPlaneBytes + part, rows[i]);
  }
}

}  // namespace leaklab::LEAKLAB_PATH
