// The usual simulated row of a block: all its samples lie within 32 of their middle. Measured from
// just below them they have six bits, and their squares add up in 16-bit lanes.
#pragma once

#include <type_traits>

#include "native/vector.h"

namespace leaklab::LEAKLAB_PATH {

#ifdef __AVX2__
#if LEAKLAB_VECTOR_BYTES == 64
#define LEAKLAB_WIDEST(name) _mm512_##name
using Widest = __m512i;

inline bool is_zero(Bits bits) { return !_mm512_test_epi64_mask((Widest)bits, (Widest)bits); }
inline __m256i folded(Bits bits) {
  __m256i halves[2];
  __builtin_memcpy(halves, &bits, sizeof bits);
  return halves[0] + halves[1];
}
// Packing takes turns with its operands, 128 bits at a time.
inline Bits in_order(Bits packed) {
  return __builtin_shuffle(packed, Bits{0, 2, 4, 6, 1, 3, 5, 7});
}
#else
#define LEAKLAB_WIDEST(name) _mm256_##name
using Widest = __m256i;

inline bool is_zero(Bits bits) { return _mm256_testz_si256((Widest)bits, (Widest)bits); }
inline __m256i folded(Bits bits) { return (Widest)bits; }
inline Bits in_order(Bits packed) { return (Bits)_mm256_permute4x64_epi64((Widest)packed, 0xd8); }
#endif

class NarrowRow {
 public:
  template <typename Sample>
  __attribute__((always_inline)) bool takes(const Sample* row) {
    using Samples = std::conditional_t<sizeof(Sample) == 1, Bytes, Shorts>;
    const auto at = [row](size_t vector) {
      return (Samples)load(reinterpret_cast<const uint8_t*>(row) + vector * kVectorBytes);
    };
    Bits differences = {};
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors * sizeof(Sample); i++) differences |= (Bits)(at(i) ^ row[0]);
    origin_ = row[0], is_constant_ = is_zero(differences);
    if (is_constant_) return true;

    uint32_t middle = 0;
    for (size_t i = 0; i < 16; i++) middle += row[i];
    constexpr uint32_t kHighest = static_cast<Sample>(-32);
    middle /= 16, origin_ = (middle < 32 ? 32 : middle > kHighest ? kHighest : middle) - 32;
    const Sample origin = origin_;
    Samples any_bits = {};
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; i++) {
      if constexpr (sizeof(Sample) == 1) {
        any_bits |= values_[i] = at(i) - origin;
      } else {
        const Samples low = at(2 * i) - origin, high = at(2 * i + 1) - origin;
        any_bits |= low | high;
        values_[i] = (Bytes)in_order((Bits)LEAKLAB_WIDEST(packus_epi16)((Widest)low, (Widest)high));
      }
    }
    return is_zero((Bits)(any_bits & static_cast<Sample>(-64)));
  }

  uint32_t origin() const { return origin_; }

  // From the origin: the sum in the low half, and that of the squares in the high one.
  __attribute__((always_inline)) uint64_t sum_and_squares(const Group& group) const {
    if (is_constant_) return 0;
    Bits sums = {};
    Words squares = {};
#pragma GCC unroll 4
    for (size_t first = 0; first < kVectors; first += 4) {
      Bytes bytes = {};
      Shorts pairs = {};
#pragma GCC unroll 4
      for (size_t i = first; i < first + 4; i++) {
        const Bytes own = values_[i] & (Bytes)load(group.bytes + i * kVectorBytes);
        bytes += own;
        pairs += (Shorts)LEAKLAB_WIDEST(maddubs_epi16)((Widest)own, (Widest)own);
      }
      sums += (Bits)LEAKLAB_WIDEST(sad_epu8)((Widest)bytes, Widest{});
      squares += (Words)LEAKLAB_WIDEST(madd_epi16)((Widest)pairs, (Widest)(Shorts{} + 1));
    }
    const Bits high = ((Bits)squares + ((Bits)squares << 32)) & ~uint64_t{UINT32_MAX};
    const __m256i four = folded(high | sums);
    const __m128i two = _mm256_castsi256_si128(four) + _mm256_extracti128_si256(four, 1);
    return (two + _mm_unpackhi_epi64(two, two))[0];
  }

 private:
  static constexpr size_t kVectors = kBlockTraces / kVectorBytes;

  Bytes values_[kVectors];
  uint32_t origin_;
  bool is_constant_;
};
#else
struct NarrowRow {
  bool takes(const void*) { return false; }
  uint32_t origin() const { return 0; }
  uint64_t sum_and_squares(const Group&) const { return 0; }
};
#endif

}  // namespace leaklab::LEAKLAB_PATH
