// Sums of products of small integers, in the widest x86 vectors.
#pragma once

#include "native/vector.h"

namespace leaklab::LEAKLAB_PATH {

// A number for each of four rows.
using FourWords = int32_t __attribute__((vector_size(16)));
using FourLongs = uint64_t __attribute__((vector_size(32)));
using FourDoubles = double __attribute__((vector_size(32)));

template <size_t kRows, typename Total, typename Four>
inline void add_to(Total* totals, const Four& more) {
  Four sums = {};
  __builtin_memcpy(&sums, totals, kRows * sizeof(Total));
  sums += more;
  __builtin_memcpy(totals, &sums, kRows * sizeof(Total));
}

#ifdef __AVX2__
using SignedWords = int32_t __attribute__((vector_size(kVectorBytes)));

#if LEAKLAB_VECTOR_BYTES == 64
using Widest = __m512i;
#define LEAKLAB_WIDEST(name, a, b) _mm512_##name((Widest)(a), (Widest)(b))
// GCC 12 takes the unmasked forms of these for reads of an uninitialised vector.
#define LEAKLAB_SHUFFLE(name, a, b) _mm512_maskz_##name(-1, (Widest)(a), (Widest)(b))

inline bool is_zero(Bits bits) { return !LEAKLAB_WIDEST(test_epi64_mask, bits, bits); }
inline __m256i folded(Words words) {
  return _mm256_add_epi32(_mm512_maskz_extracti64x4_epi64(-1, (Widest)words, 0),
                          _mm512_maskz_extracti64x4_epi64(-1, (Widest)words, 1));
}
// Packing takes turns with its operands, 128 bits at a time.
inline Bits in_order(Bits packed) {
  constexpr Bits kOrder = {0, 2, 4, 6, 1, 3, 5, 7};
  return (Bits)LEAKLAB_SHUFFLE(permutexvar_epi64, kOrder, packed);
}
#else
using Widest = __m256i;
#define LEAKLAB_WIDEST(name, a, b) _mm256_##name((Widest)(a), (Widest)(b))
#define LEAKLAB_SHUFFLE LEAKLAB_WIDEST

inline bool is_zero(Bits bits) { return LEAKLAB_WIDEST(testz_si256, bits, bits); }
inline __m256i folded(Words words) { return (Widest)words; }
inline Bits in_order(Bits packed) { return (Bits)_mm256_permute4x64_epi64((Widest)packed, 0xd8); }
#endif

inline Shorts shorts_at(const uint16_t* at) {
  return (Shorts)load(reinterpret_cast<const uint8_t*>(at));
}

// Each word gains the products of two pairs of signed shorts.
inline void add_products(Words& sums, Shorts a, Shorts b) {
#ifdef __AVX512VNNI__
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  asm("" : : "v"(a), "v"(b), "v"(sums));  // or GCC copies `sums` to and from a dead factor
#else
  sums += (Words)LEAKLAB_WIDEST(madd_epi16, a, b);
#endif
}

#ifdef __AVX512VNNI__
// Each word gains the products of four pairs of bytes.
inline void add_products(Words& sums, Bytes positive, Bytes with_sign) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(positive), "v"(with_sign));
}
#endif

// In each 128 bits: two sums of a's words and two of b's, taking turns.
inline Words merged(Words a, Words b) {
  return (Words)LEAKLAB_SHUFFLE(unpacklo_epi32, a, b) +
         (Words)LEAKLAB_SHUFFLE(unpackhi_epi32, a, b);
}

// The sum of each row's words. Four rows cost little more than one.
template <size_t kRows>
inline FourWords totals(const Words (&rows)[kRows]) {
  const Words first = merged(rows[0], rows[1 % kRows]);
  const Words second = merged(rows[2 % kRows], rows[3 % kRows]);
  const __m256i half = folded((Words)LEAKLAB_SHUFFLE(unpacklo_epi64, first, second) +
                              (Words)LEAKLAB_SHUFFLE(unpackhi_epi64, first, second));
  return (FourWords)_mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}

#endif

}  // namespace leaklab::LEAKLAB_PATH
