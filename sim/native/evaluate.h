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

// Counts each trace's flips into kBytes groups of eight planes, least significant first.
template <int kBytes>
inline void count_flips(const uint64_t* code, size_t count, uint8_t* slots,
                        Bits (&total)[kBytes][8]) {
  const auto flip = [slots](uint64_t word) {
    return load(slot_of(slots, word, 0)) ^ load(slot_of(slots, word, 1)) ^
           load(slot_of(slots, word, 2));
  };
  Bits* low = total[0];
  const auto fours_of = [&](const uint64_t* words) {
    const Bits twos = carry_save(low[0], flip(words[0]), flip(words[1]));
    return carry_save(low[1], twos, carry_save(low[0], flip(words[2]), flip(words[3])));
  };
  for (size_t i = 0; i < count; i += kFlipGroup) {
    const Bits fours = fours_of(code + i);
    Bits carry = carry_save(low[2], fours, fours_of(code + i + 4));
#pragma GCC unroll 16
    for (int plane = 3; plane < 8 * kBytes; plane++) {
      Bits& bits = total[plane / 8][plane % 8];
      const Bits next = bits & carry;
      bits ^= carry;
      carry = next;
    }
  }
}

inline void write_sample(const uint64_t* code, size_t count, uint8_t* slots, uint32_t constant,
                         uint8_t* row) {
  for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
    Bits total[1][8] = {};
    if (count > 0) {
      count_flips(code, count, slots + part, total);
      transpose_rows(total[0]);
    }
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
      store(row + k * kPlaneBytes + part,
            (Bits)((Bytes)total[0][k] + static_cast<uint8_t>(constant)));
    }
  }
}

inline void write_sample(const uint64_t* code, size_t count, uint8_t* slots, uint32_t constant,
                         uint16_t* row) {
  uint8_t halves[2][kBlockTraces];
  for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
    Bits total[2][8] = {};
    count_flips(code, count, slots + part, total);
    for (int half = 0; half < 2; half++) {
      transpose_rows(total[half]);
      for (int k = 0; k < 8; k++) store(halves[half] + k * kPlaneBytes + part, total[half][k]);
    }
  }
  for (size_t i = 0; i < kBlockTraces; i++) row[i] = halves[0][i] + (halves[1][i] << 8) + constant;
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
      case kSample:
        write_sample(code, count, slots, field(header, 2), row);
        row += job.sample_stride;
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
