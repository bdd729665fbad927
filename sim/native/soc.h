// What both engines know of the SoC outside its RTL.
#pragma once

#include <cstdint>

namespace leaklab {

constexpr uint32_t kRamWords = 1 << 18;

// The RAM's array is in the engines, so they count its flips, under this probe number.
constexpr uint32_t kMemoryWordProbe = 0;

// The words of the `probes_o` port follow it. The last probe takes all that remain.
inline uint32_t probe_of_word(uint32_t word, uint32_t probes) {
  return word + 1 < probes ? word + 1 : probes - 1;
}

// A row of an execution's timeline: the `pc_o` and `status_o` ports in one cycle.
struct Cycle {
  uint32_t pc;
  uint32_t status;

  // The layout of `status_o`, which templates/sim_top.sv.j2 packs and timeline.py also reads.
  static constexpr int kIndexBits = 18, kAddressBits = 22;
  uint32_t ram_index() const { return status & (kRamWords - 1); }
  uint32_t byte_enables() const { return status >> kIndexBits & 0xf; }
  bool reads() const { return status >> 22 & 1; }
  bool writes() const { return status >> 23 & 1; }
  bool trigger() const { return status >> 25 & 1; }
  bool halted() const { return status >> 26 & 1; }

  bool writes_bit(uint32_t bit) const { return byte_enables() >> (bit / 8) & 1; }
};

// What became of one probed word in one cycle with the trigger high. Word 0 is the memory word.
struct WordChange {
  uint32_t cycle, word, before, after;
};

}  // namespace leaklab
