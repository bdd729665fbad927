// The code of a lowered circuit: runs of like operations on slots, each of which holds a plane.
//
// A run is a header word and then its operands. Slots and tallies are given as byte offsets, so
// that an operand costs one load and no arithmetic.
#pragma once

#include <cstdint>

#include "native/vector_path.h"

namespace leaklab {

// A header is the opcode and, above it, a count.
enum Opcode : uint32_t {
  kXor,  // for each: result, a, b
  kAnd,
  kAndNot,  // a & ~b
  kOr,
  kNotAnd,  // ~a & b, only as the outer gate of a pair
  kInput,   // for each: result, the input's number
  // Counts flips into a tally, a byte for each trace. The tally comes first, and then `count`
  // octets of flips. A flip is the XOR of one, two or three slots.
  kTallyOf1,
  kTallyOf2,
  kTallyOf3,
  kSample,  // a constant, then the tallies that are added to it to make the next sample
  kOutput,  // for each: two slots whose XOR is the next output bit
  kCount,   // for each: two slots, the ones of whose XOR are added to the next counter
  kEnd,
  // A gate whose only user is another gate needs no slot. For each: result, a, b, c, where the
  // result is outer(inner(a, b), c). The opcode is kPair + kGateKinds * inner + outer.
  kPair,
};

constexpr uint32_t kGateKinds = kNotAnd + 1;

constexpr int kOpcodeBits = 8;

constexpr uint32_t kZeroSlot = 0;
constexpr uint32_t kOneSlot = 1;

constexpr uint32_t kOctet = 8;
constexpr uint32_t kLongestTally = 4 * kOctet;

// Offsets have 32 bits.
constexpr uint32_t kMostPlaces = UINT32_MAX / kBlockTraces;

}  // namespace leaklab
