// Runs a lowered circuit on one block of traces, a trace in each bit of a vector.
#pragma once

#include "native/vector.h"
#include "sim/native/code.h"

namespace leaklab::LEAKLAB_PATH {

inline uint8_t* slot_of(uint8_t* slots, uint64_t word, int number) {
  return slots + field(word, number) * kPlaneBytes;
}

template <typename Operation>
inline void run_gates(const uint64_t* code, size_t count, uint8_t* slots, Operation operation) {
  for (size_t i = 0; i < count; i++) {
    const uint64_t word = code[i];
    uint8_t* result = slot_of(slots, word, 0);
    const uint8_t *a = slot_of(slots, word, 1), *b = slot_of(slots, word, 2);
    for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
      store(result + part, operation(load(a + part), load(b + part)));
    }
  }
}

// Adds a and b to `sum` in every bit position, and returns the carries.
inline Bits carry_save(Bits& sum, Bits a, Bits b) {
  const Bits half = a ^ b;
  const Bits carry = (a & b) | (half & sum);
  sum ^= half;
  return carry;
}

// Adds 2^kLevel flips to the planes below kLevel, and returns what carries into plane kLevel.
template <int kOperands, int kLevel>
__attribute__((always_inline)) inline Bits add_flips(const uint64_t* code, uint8_t* slots,
                                                     Bits (&planes)[8]) {
  if constexpr (kLevel == 0) {
    Bits flip = load(slot_of(slots, *code, 0));
    for (int i = 1; i < kOperands; i++) flip ^= load(slot_of(slots, *code, i));
    return flip;
  } else {
    const Bits first = add_flips<kOperands, kLevel - 1>(code, slots, planes);
    const Bits second = add_flips<kOperands, kLevel - 1>(code + (1 << (kLevel - 1)), slots, planes);
    return carry_save(planes[kLevel - 1], first, second);
  }
}

template <int kOperands, int kLevel>
__attribute__((noinline)) void tally_flips(const uint64_t* code, uint8_t* slots, uint8_t* tally) {
  for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
    // Otherwise the compiler decodes every word before the loop, and spills them all.
    asm("" : "+r"(code));
    Bits planes[8] = {};
    planes[kLevel] = add_flips<kOperands, kLevel>(code, slots + part, planes);
    transpose_rows(planes);
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) store(tally + k * kPlaneBytes + part, planes[k]);
  }
}

template <int kOperands>
inline void run_tally(const uint64_t* code, size_t count, uint8_t* slots, uint8_t* tally) {
  static_assert(kShortTally == 1 << 3 && kLongTally == 1 << 5);
  count == kShortTally ? tally_flips<kOperands, 3>(code, slots, tally)
                       : tally_flips<kOperands, 5>(code, slots, tally);
}

template <typename Sample>
inline void write_sample(const uint64_t* code, size_t count, const uint8_t* __restrict tallies,
                         Sample constant, Sample* __restrict row) {
  const auto tally = [&](size_t i) { return tallies + code[i] * kBlockTraces; };
  if (count == 0) {
    for (size_t j = 0; j < kBlockTraces; j++) row[j] = constant;
    return;
  }
  for (size_t j = 0; j < kBlockTraces; j++) row[j] = constant + tally(0)[j];
  for (size_t i = 1; i < count; i++) {
    for (size_t j = 0; j < kBlockTraces; j++) row[j] += tally(i)[j];
  }
}

template <typename Sample>
inline void evaluate_into(const BlockJob& job) {
  uint8_t* const slots = job.slots;
  __builtin_memset(slots + kZeroSlot * kPlaneBytes, 0, kPlaneBytes);
  __builtin_memset(slots + kOneSlot * kPlaneBytes, 0xff, kPlaneBytes);
  Sample* row = static_cast<Sample*>(job.samples);
  uint8_t* output = job.output_planes;

  for (const uint64_t* code = job.code;;) {
    const uint64_t header = *code++;
    const size_t count = field(header, 1);
    for (int line = 0; line < 4; line++) __builtin_prefetch(code + 256 + 8 * line);
    switch (field(header, 0)) {
      case kXor:
        run_gates(code, count, slots, [](Bits a, Bits b) { return a ^ b; });
        break;
      case kAnd:
        run_gates(code, count, slots, [](Bits a, Bits b) { return a & b; });
        break;
      case kAndNot:
        run_gates(code, count, slots, [](Bits a, Bits b) { return a & ~b; });
        break;
      case kOr:
        run_gates(code, count, slots, [](Bits a, Bits b) { return a | b; });
        break;
      case kInput:
        for (size_t i = 0; i < count; i++) {
          const uint8_t* plane = job.input_planes + (code[i] >> kFieldBits) * kPlaneBytes;
          __builtin_memcpy(slot_of(slots, code[i], 0), plane, kPlaneBytes);
        }
        break;
      case kTallyOf1:
        run_tally<1>(code, count, slots, job.tallies + field(header, 2) * kBlockTraces);
        break;
      case kTallyOf2:
        run_tally<2>(code, count, slots, job.tallies + field(header, 2) * kBlockTraces);
        break;
      case kTallyOf3:
        run_tally<3>(code, count, slots, job.tallies + field(header, 2) * kBlockTraces);
        break;
      case kSample:
        write_sample<Sample>(code, count, job.tallies, field(header, 2), row);
        row += job.sample_stride;
        prefetch_block<1>(row + job.sample_stride);
        break;
      case kOutput:
        for (size_t i = 0; i < count; i++, output += kPlaneBytes) {
          const uint8_t *a = slot_of(slots, code[i], 0), *b = slot_of(slots, code[i], 1);
          for (size_t byte = 0; byte < kPlaneBytes; byte++) output[byte] = a[byte] ^ b[byte];
        }
        break;
      default:
        return;
    }
    code += count;
  }
}

inline void evaluate(const BlockJob& job) {
  job.wide ? evaluate_into<uint16_t>(job) : evaluate_into<uint8_t>(job);
}

}  // namespace leaklab::LEAKLAB_PATH
