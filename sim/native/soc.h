// What both engines know of the SoC outside its RTL.
#pragma once

#include <cstdint>

namespace leaklab {

// What a probe shows in a cycle: how it changes, or what it holds.
enum Measure : uint32_t { kTransitions, kValues };

struct Field {
  const char* name;
  int lowest, bits;

  constexpr int end() const { return lowest + bits; }
  constexpr uint32_t of(uint32_t word) const { return word >> lowest & ((1u << bits) - 1); }
};

// The layout of `status_o`, and with it the RAM's size. Python and the RTL take both from here.
constexpr Field kRamIndex = {"ram_index", 0, 21};
constexpr Field kByteEnables = {"byte_enables", kRamIndex.end(), 4};
constexpr Field kReads = {"reads", kByteEnables.end(), 1};
constexpr Field kWrites = {"writes", kReads.end(), 1};
constexpr Field kRetires = {"retires", kWrites.end(), 1};
constexpr Field kTrigger = {"trigger", kRetires.end(), 1};
constexpr Field kHalt = {"halted", kTrigger.end(), 1};
constexpr Field kStatusFields[] = {kRamIndex, kByteEnables, kReads, kWrites,
                                   kRetires,  kTrigger,     kHalt};

constexpr uint32_t kRamWords = 1 << kRamIndex.bits;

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

  uint32_t ram_index() const { return kRamIndex.of(status); }
  uint32_t byte_enables() const { return kByteEnables.of(status); }
  bool reads() const { return kReads.of(status); }
  bool writes() const { return kWrites.of(status); }
  bool trigger() const { return kTrigger.of(status); }
  bool halted() const { return kHalt.of(status); }

  bool enables_bit(uint32_t bit) const { return byte_enables() >> (bit / 8) & 1; }
};

// The words of the RAM at which the engines play a random generator. An index may be no word's.
struct Generator {
  uint32_t data, status, ready;  // the registers that a manifest declares, and the status's value
  uint32_t draw;  // the one that the lab's own functions read; see kernels/target/generator.S

  // A read takes the next fresh byte in each enabled lane, and zeros in the others.
  bool is_fresh(uint32_t index) const { return index == data || index == draw; }
  // Every read but those functions' own leaves its word at `replay`, for them to restore the bus.
  bool is_replayed(uint32_t index) const {
    return draw < kRamWords && index != draw && index != draw + 8;
  }
  uint32_t replay() const { return draw + 16; }
};

// What became of one probed word in one cycle with the trigger high. Word 0 is the memory word.
struct WordChange {
  uint32_t cycle, word, before, after;
};

}  // namespace leaklab
