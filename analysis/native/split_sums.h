// Takes a row's `SplitSums` while its samples are still in registers.
#pragma once

#include "analysis/native/products.h"

namespace leaklab::LEAKLAB_PATH {

class SplitSummer {
 public:
  __attribute__((always_inline)) void add(Bytes all, Bytes first_class) {
    add_to(0, all & first_class), add_to(2, all);
  }

  __attribute__((always_inline)) void write(uint32_t origin, SplitSums& row) const {
#ifdef __AVX2__
    const FourWords sums = totals(lanes_);
#else
    const FourWords sums = {total(lanes_[0]), total(lanes_[1]), total(lanes_[2]), total(lanes_[3])};
#endif
    __builtin_memcpy(&row, &sums, sizeof sums);
    row.origin = origin;
  }

 private:
  __attribute__((always_inline)) void add_to(int first, Bytes samples) {
    Words &sums = lanes_[first], &squares = lanes_[first + 1];
#if defined(__AVX512VNNI__)
    add_products(sums, samples, Bytes{} + 1), add_products(squares, samples, samples);
#elif defined(__AVX2__)
    sums += (Words)LEAKLAB_WIDEST(sad_epu8, samples, Bytes{});
    add_products(squares, (Shorts)LEAKLAB_WIDEST(maddubs_epi16, samples, samples), Shorts{} + 1);
#else
    const Shorts even = (Shorts)samples & 0xff, odd = (Shorts)samples >> 8;
    const auto in_pairs = [](Shorts shorts) {
      return ((Words)shorts & 0xffff) + ((Words)shorts >> 16);
    };
    sums += in_pairs(even + odd), squares += in_pairs(even * even + odd * odd);
#endif
  }

#ifndef __AVX2__
  static int32_t total(Words words) { return words[0] + words[1] + words[2] + words[3]; }
#endif

  Words lanes_[4] = {};
};

}  // namespace leaklab::LEAKLAB_PATH
