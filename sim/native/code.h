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
  // Multiplexers with the same selects, which so stay in registers. For each select: a slot, and a
  // word of zeros or of ones to XOR into it. Then for each: result, and a slot for each select.
  // The result is the OR of the selected ones.
  kSelectOf2,
  kSelectOf3,
  kSelectOf4,
  kSample,  // a constant, then the tallies that are added to it to make the next sample
  kOutput,  // for each: two slots whose XOR is the next output bit
  kCount,   // for each: two slots, the ones of whose XOR are added to the next counter
  kEnd,
  // A gate whose only user is another gate needs no slot. For each: result, a, b, c, where the
  // result is outer(inner(a, b), c). The opcode is kPair + kGateKinds * inner + outer.
  kPair,
  // Counts flips into a tally, a byte for each trace. The tally comes first, and then `count`
  // octets of flips. The opcode is kTally plus the number of their `FlipForm`.
  kTally = 40,
};

constexpr uint32_t kGateKinds = kNotAnd + 1;
static_assert(kPair + kGateKinds * kNotAnd <= kTally);

// The operands of each flip of a tally, in this order. Most values flip a register as soon as they
// are computed, and to compute them here saves loading them again.
struct FlipForm {
  static constexpr uint32_t kNoGate = kNotAnd, kCount = 4 * (kNoGate + 1);

  uint32_t gate;  // result, a, b; or with kNoGate one slot. This is the value.
  bool inverts;   // a word of zeros or of ones to XOR into the result, if any, and one for the flip
  bool has_other;  // a slot; the flip is its XOR with the value

  static constexpr FlipForm numbered(uint32_t n) { return {n / 4, (n & 2) != 0, (n & 1) != 0}; }
  constexpr uint32_t number() const { return 4 * gate + 2 * inverts + has_other; }
  constexpr uint32_t words() const {
    return (gate == kNoGate ? 1 + inverts : 3 + 2 * inverts) + has_other;
  }
};

constexpr uint32_t kMostSelects = 4;

constexpr int kOpcodeBits = 8;

constexpr uint32_t kZeroSlot = 0;
constexpr uint32_t kOneSlot = 1;
constexpr uint32_t kUnreadSlot = 2;

constexpr uint32_t kOctet = 8;
constexpr uint32_t kLongestTally = 4 * kOctet;

// Offsets have 32 bits.
constexpr uint32_t kMostPlaces = UINT32_MAX / kBlockTraces;

}  // namespace leaklab
