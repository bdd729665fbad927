// The code of a lowered circuit: runs of like operations on slots, each of which holds a plane.
//
// A run is a header word and then `count` operand words. Every word packs three fields.
#pragma once

#include <cstdint>

namespace leaklab {

enum Opcode : uint32_t {  // header: opcode, count, constant
  kXor,                   // slot, a, b
  kAnd,
  kAndNot,  // a & ~b
  kOr,
  kInput,   // slot, the input's low field, its high field
  kSample,  // three slots whose XOR is a flip; the sample is their number plus the constant
  kOutput,  // two slots whose XOR is the next output bit
  kEnd,
};

constexpr uint32_t kZeroSlot = 0;
constexpr uint32_t kOneSlot = 1;

constexpr int kFieldBits = 21;
constexpr uint64_t kFieldMask = (uint64_t{1} << kFieldBits) - 1;

// A sample's flips are padded to a multiple of this.
constexpr uint32_t kFlipGroup = 8;

static inline uint64_t pack(uint64_t first, uint64_t second, uint64_t third) {
  return first | second << kFieldBits | third << 2 * kFieldBits;
}

static inline uint64_t field(uint64_t word, int number) {
  return word >> number * kFieldBits & kFieldMask;
}

}  // namespace leaklab
