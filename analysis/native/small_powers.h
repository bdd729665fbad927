// Exact sums of the powers of a group's distances from an origin, with 16-bit multiplications.
#pragma once

#include "analysis/native/products.h"

namespace leaklab::LEAKLAB_PATH {

// The bytes that one shuffle can choose from.
#ifdef __AVX512VBMI__
constexpr size_t kWindow = 64;
#else
constexpr size_t kWindow = 16;
#endif

inline void choose_windows(Group& group) {
  constexpr size_t kPerWindow = kWindow / 2, kLastStart = kBlockTraces - kWindow;
  constexpr uint16_t kZeros = 0x8080;
  Windows& windows = group.windows = {};
  size_t taken = 0, start = 0;
  for (size_t lane = 0; lane < kBlockTraces; lane++) {
    if (!group.bytes[lane]) continue;
    while (taken % kPerWindow != 0 && lane >= start + kWindow) windows.places[taken++] = kZeros;
    if (taken % kPerWindow == 0) {
      windows.starts[taken / kPerWindow] = start = lane < kLastStart ? lane : kLastStart;
    }
    windows.is_member[taken] = UINT16_MAX;
    windows.places[taken++] = (kZeros & 0xff00) | (lane - start);
  }
  windows.count = taken;
}

#ifdef __AVX2__
inline size_t places_of(const uint8_t*, const Group& group) { return group.windows.count; }
inline size_t places_of(const uint16_t*, const Group&) { return kBlockTraces; }

// Of the members at the next places, and zero for the others.
inline Shorts distances(const uint8_t* row, const Group& group, size_t first, uint16_t origin,
                        Shorts&) {
  const Windows& windows = group.windows;
  const uint16_t* const starts = windows.starts + first / (kWindow / 2);
  const Shorts places = shorts_at(windows.places + first);
#ifdef __AVX512VBMI__
  const auto members = _mm512_maskz_permutexvar_epi8(0x5555555555555555, (Widest)places,
                                                     (Widest)load(row + starts[0]));
#else
  const auto at = [&](int k) { return reinterpret_cast<const __m128i*>(row + starts[k]); };
#if LEAKLAB_VECTOR_BYTES == 64
  const Widest bytes =
      _mm512_maskz_inserti64x4(-1, _mm512_castsi256_si512(_mm256_loadu2_m128i(at(1), at(0))),
                               _mm256_loadu2_m128i(at(3), at(2)), 1);
#else
  const Widest bytes = _mm256_loadu2_m128i(at(1), at(0));
#endif
  const auto members = LEAKLAB_WIDEST(shuffle_epi8, bytes, places);
#endif
  const Shorts is_member = shorts_at(windows.is_member + first);
#if LEAKLAB_VECTOR_BYTES == 64
  const __mmask32 mask = _mm512_movepi16_mask((Widest)is_member);
  return (Shorts)_mm512_maskz_sub_epi16(mask, members, _mm512_set1_epi16(origin));
#else
  return ((Shorts)members - origin) & is_member;
#endif
}

// Sets bits in `excess` for a distance of over ten bits, or one that may have wrapped around.
inline Shorts distances(const uint16_t* row, const Group& group, size_t first, uint16_t origin,
                        Shorts& excess) {
  const Shorts all = shorts_at(row + first), own = (all - origin) & shorts_at(group.words + first);
  excess |= (all | origin) >> 15 | (own + 1024) >> 11;
  return own;
}

template <int kPowers>
struct PowerLanes {
  Shorts first = {};
  Words second = {}, third = {}, fourth = {}, fifth = {}, sixth = {};

  __attribute__((always_inline)) void add(Shorts d) {
    const Shorts square = d * d, cube = square * d;
    first += d, add_products(second, d, d);
    if (kPowers > 2) add_products(fourth, square, square), add_products(third, square, d);
    if (kPowers > 4) add_products(fifth, cube, square), add_products(sixth, cube, cube);
  }

  template <size_t kRows>
  __attribute__((always_inline)) void write(Words (&lanes)[6][kRows], size_t r) const {
    lanes[0][r] = (Words)LEAKLAB_WIDEST(madd_epi16, first, Shorts{} + 1), lanes[1][r] = second;
    lanes[2][r] = third, lanes[3][r] = fourth, lanes[4][r] = fifth, lanes[5][r] = sixth;
  }
};

// Returns false if the distances are too large.
template <int kPowers, size_t kRows, typename Sample>
inline bool sum_small_powers(const Sample* rows, size_t stride, const Group& group,
                             const double* origins, FourDoubles (&sums)[kPowers]) {
  static_assert(kPowers <= 6);
  constexpr size_t kTogether = kVectorBytes == 64 && kRows > 1 ? 2 : 1;  // as registers allow
  Words lanes[6][kRows];
  Shorts excess = {};
#pragma GCC unroll 1
  for (size_t first = 0; first < kRows; first += kTogether) {
    uint16_t origin[kTogether];
    for (size_t r = 0; r < kTogether; r++) {
      origin[r] = origins[first + r];
      if (origin[r] != static_cast<Sample>(origin[r])) return false;  // from wider samples
    }
    PowerLanes<kPowers> running[kTogether];
    for (size_t i = 0; i < places_of(rows, group); i += kVectorBytes / 2) {
      for (size_t r = 0; r < kTogether; r++) {
        running[r].add(distances(rows + (first + r) * stride, group, i, origin[r], excess));
      }
    }
    for (size_t r = 0; r < kTogether; r++) running[r].write(lanes, first + r);
  }
  const auto fits = [&](int power, int bits) {
    Words any = {};
    for (const Words sum : lanes[power - 1]) any |= sum;
    return is_zero((Bits)(any >> bits));
  };
  // Then each square and cube had 15 bits, and no lane has overflowed.
  if (!is_zero((Bits)excess) || (kPowers > 2 && !fits(2, 15)) || (kPowers > 4 && !fits(4, 20))) {
    return false;
  }
  const auto total = [](const Words(&words)[kRows]) {
    return (FourDoubles)_mm256_cvtepi32_pd((__m128i)totals(words));
  };
  const bool totals_fit = fits(kPowers, 27);
#pragma GCC unroll 6
  for (int p = 0; p < kPowers; p++) {
    sums[p] = FourDoubles{};
    if (p > 1 && !totals_fit) {
      Words high[kRows];
      for (size_t r = 0; r < kRows; r++) {
        high[r] = (Words)((SignedWords)lanes[p][r] >> 16), lanes[p][r] &= 0xffff;
      }
      sums[p] = total(high) * 65536;
    }
    sums[p] += total(lanes[p]);
  }
  return true;
}
#endif

}  // namespace leaklab::LEAKLAB_PATH
