// The usual simulated rows of a block: their samples lie so close together that, measured from just
// below them, they are bytes whose squares one instruction adds up.
#pragma once

#include "analysis/native/products.h"

#ifdef __AVX2__
namespace leaklab::LEAKLAB_PATH {

template <size_t kRows, typename Sample>
class NarrowRows {
 public:
  __attribute__((always_inline)) bool take(const Sample* rows, size_t stride) {
    if constexpr (kAreNarrow) {
      rows_ = rows, stride_ = stride;
      return true;
    }
    Bits any_bits = {};
    for (size_t r = 0; r < kRows; r++) any_bits |= narrow(rows + r * stride, r);
    return is_zero(any_bits);
  }

  const FourLongs& origins() const { return origins_; }

  // Measured from the origins.
  __attribute__((always_inline)) void sum(const Group& group, FourLongs& all_sums,
                                          FourLongs& all_squares) const {
    Words sums[kRows] = {}, squares[kRows] = {};
    const auto members = [&](size_t i) { return (Bytes)load(group.bytes + i * kVectorBytes); };
#ifdef __AVX512VNNI__
    // One factor must have a sign, so this adds up x - 128 and x (x - 128).
    constexpr int kLowered = 128;
#pragma GCC unroll 2
    for (size_t i = 0; i < kVectors; i++) {
      for (size_t r = 0; r < kRows; r++) {
        const Bytes all = at(r, i), lowered = (all ^ kLowered) & members(i);
        add_products(sums[r], Bytes{} + 1, lowered);
        add_products(squares[r], all, lowered);
      }
    }
#else
    constexpr int kLowered = 0;
    for (size_t first = 0; first < kVectors; first += 4) {
      for (size_t r = 0; r < kRows; r++) {
        Bytes bytes = {};
        Shorts pairs = {};
        for (size_t i = first; i < first + 4; i++) {
          const Bytes own = at(r, i) & members(i);
          bytes += own;
          pairs += (Shorts)LEAKLAB_WIDEST(maddubs_epi16, own, own);
        }
        sums[r] += (Words)LEAKLAB_WIDEST(sad_epu8, bytes, Bytes{});
        add_products(squares[r], pairs, Shorts{} + 1);
      }
    }
#endif
    const FourWords first = totals(sums) + kLowered * static_cast<int>(group.count);
    const FourWords second = totals(squares) + kLowered * first;
    all_sums = (FourLongs)_mm256_cvtepu32_epi64((__m128i)first);
    all_squares = (FourLongs)_mm256_cvtepu32_epi64((__m128i)second);
  }

 private:
  static constexpr size_t kVectors = kBlockTraces / kVectorBytes;
#ifdef __AVX512VNNI__
  static constexpr uint32_t kRange = 256, kGuesses = 1;
#else
  static constexpr uint32_t kRange = 64, kGuesses = 16;  // four fit a byte, eight squares a short
#endif
  static constexpr bool kAreNarrow = kRange == 1 << 8 * sizeof(Sample);

  Bytes at(size_t row, size_t i) const {
    if constexpr (kAreNarrow) return (Bytes)load(rows_ + row * stride_ + i * kVectorBytes);
    return values_[row][i];
  }

  // Returns the bits that do not fit.
  __attribute__((always_inline)) Bits narrow(const Sample* row, size_t r) {
    constexpr uint32_t kHalf = kRange / 2, kHighest = static_cast<Sample>(-kHalf);
    uint32_t middle = 0;
    for (size_t i = 0; i < kGuesses; i++) middle += row[i];
    middle /= kGuesses;
    const Sample origin = (middle < kHalf ? kHalf : middle > kHighest ? kHighest : middle) - kHalf;
    origins_[r] = origin;
    Bits any_bits = {};
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; i++) {
      const Sample* const first = row + i * kVectorBytes;
      if constexpr (sizeof(Sample) == 1) {
        any_bits |= (Bits)(values_[r][i] = (Bytes)load(first) - origin);
      } else {
        const Shorts low = shorts_at(first) - origin;
        const Shorts high = shorts_at(first + kVectorBytes / 2) - origin;
        any_bits |= (Bits)(low | high);
        values_[r][i] = (Bytes)in_order((Bits)LEAKLAB_WIDEST(packus_epi16, low, high));
      }
    }
    return any_bits & UINT64_MAX / static_cast<Sample>(-1) * static_cast<Sample>(-kRange);
  }

  const Sample* rows_;
  size_t stride_;
  Bytes values_[kRows][kVectors];
  FourLongs origins_ = {};
};

}  // namespace leaklab::LEAKLAB_PATH
#endif
