// The code of a lowered circuit: runs of like operations on slots, each of which holds a plane.
//
// A run is a header word and then `count` operand words. Every word packs three fields.
#pragma once

#include <cstdint>

namespace leaklab {

// A header is the opcode, the count and a third field.
enum Opcode : uint32_t {
  kXor,  // result, a, b
  kAnd,
  kAndNot,  // a & ~b
  kOr,
  kInput,  // result, the input's low field, its high field
  // Counts flips into the tally that the header names, a byte for each trace. A flip is the XOR of
  // its first one, two or three slots.
  kTallyOf1,
  kTallyOf2,
  kTallyOf3,
  kSample,  // a tally each; the next sample is their sum plus the header's constant
  kOutput,  // two slots whose XOR is the next output bit
  kEnd,
};

constexpr uint32_t kZeroSlot = 0;
constexpr uint32_t kOneSlot = 1;

// A tally's flips are padded to one of these numbers.
constexpr uint32_t kShortTally = 8;
constexpr uint32_t kLongTally = 32;

constexpr int kFieldBits = 21;
constexpr uint64_t kFieldMask = (uint64_t{1} << kFieldBits) - 1;

static inline uint64_t pack(uint64_t first, uint64_t second, uint64_t third) {
  return first | second << kFieldBits | third << 2 * kFieldBits;
}

static inline uint64_t field(uint64_t word, int number) {
  return word >> number * kFieldBits & kFieldMask;
}

}  // namespace leaklab
