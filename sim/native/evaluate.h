// Runs a lowered circuit on one block of traces, a trace in each bit of a vector.
#pragma once

#include <utility>

#include "analysis/native/split_sums.h"
#include "sim/native/code.h"

namespace leaklab::LEAKLAB_PATH {

// The code is read once a block, and may be larger than every cache.
constexpr size_t kCodeAhead = 1024;

template <uint32_t kGate>
inline Bits gate(Bits a, Bits b) {
  return kGate == kXor      ? a ^ b
         : kGate == kAnd    ? a & b
         : kGate == kAndNot ? a & ~b
         : kGate == kOr     ? a | b
                            : ~a & b;
}

template <uint32_t kGate>
inline const uint32_t* run_gates(const uint32_t* code, size_t count, uint8_t* slots) {
  for (const uint32_t* end = code + 3 * count; code != end; code += 3) {
    uint8_t* result = slots + code[0];
    const uint8_t *a = slots + code[1], *b = slots + code[2];
    for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
      store(result + part, gate<kGate>(load(a + part), load(b + part)));
    }
  }
  return code;
}

template <uint32_t kKind>
const uint32_t* run_pairs_of(const uint32_t* code, size_t count, uint8_t* slots) {
  for (const uint32_t* end = code + 4 * count; code != end; code += 4) {
    uint8_t* result = slots + code[0];
    const uint8_t *a = slots + code[1], *b = slots + code[2], *c = slots + code[3];
    for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
      const Bits inner = gate<kKind / kGateKinds>(load(a + part), load(b + part));
      store(result + part, gate<kKind % kGateKinds>(inner, load(c + part)));
    }
  }
  return code;
}

template <uint32_t... kKinds>
inline const uint32_t* run_pairs(uint32_t kind, const uint32_t* code, size_t count, uint8_t* slots,
                                 std::integer_sequence<uint32_t, kKinds...>) {
  using Function = const uint32_t*(const uint32_t*, size_t, uint8_t*);
  static constexpr Function* kByKind[] = {run_pairs_of<kKinds>...};
  return kByKind[kind](code, count, slots);
}

template <size_t kSelects>
inline const uint32_t* run_selects(const uint32_t* operands, size_t count, uint8_t* slots) {
  const uint32_t* const end = operands + 2 * kSelects + count * (1 + kSelects);
  for (uint8_t* base = slots; base != slots + kPlaneBytes; base += kVectorBytes) {
    const uint32_t* code = operands;
    Bits selects[kSelects];
    for (Bits& select : selects) select = (Bits)((Words)load(base + code[0]) ^ code[1]), code += 2;
    for (; code != end; code += 1 + kSelects) {
      __builtin_prefetch(code + kCodeAhead);
      Bits chosen = {};
      for (size_t k = 0; k < kSelects; k++) chosen |= selects[k] & load(base + code[1 + k]);
      store(base + code[0], chosen);
    }
  }
  return end;
}

// Adds a and b to `sum` in every bit position, and returns the carries.
inline Bits carry_save(Bits& sum, Bits a, Bits b) {
#if LEAKLAB_VECTOR_BYTES == 64
  sum = ternary<0x96>(sum, a, b);
  return ternary<0xd4>(a, b, sum);  // the majority, from the new sum: no register is copied
#else
  const Bits half = a ^ b;
  const Bits carry = (a & b) | (half & sum);
  sum ^= half;
  return carry;
#endif
}

template <uint32_t kForm>
__attribute__((always_inline)) inline Bits next_flip(const uint32_t*& code, uint8_t* slots) {
  constexpr FlipForm kOf = FlipForm::numbered(kForm);
  constexpr bool kComputes = kOf.gate != FlipForm::kNoGate;
  const auto next_slot = [&] { return slots + *code++; };
  const auto inverted = [&](Bits bits) {
    return kOf.inverts ? (Bits)((Words)bits ^ *code++) : bits;
  };
  uint8_t* const first = next_slot();
  Bits value;
  if constexpr (kComputes) {
    const Bits a = load(next_slot());
    value = inverted(gate<kOf.gate>(a, load(next_slot())));
  } else {
    value = load(first);
  }
  Bits flip = inverted(value);
  if constexpr (kOf.has_other) flip ^= load(next_slot());
  if constexpr (kComputes) store(first, value);
  return flip;
}

// Adds 2^kLevel flips to the planes below kLevel, and returns what carries into plane kLevel.
template <uint32_t kForm, int kLevel>
__attribute__((always_inline)) inline Bits add_flips(const uint32_t*& code, uint8_t* slots,
                                                     Bits (&planes)[8]) {
  if constexpr (kLevel == 0) {
    return next_flip<kForm>(code, slots);
  } else {
    const Bits first = add_flips<kForm, kLevel - 1>(code, slots, planes);
    return carry_save(planes[kLevel - 1], first, add_flips<kForm, kLevel - 1>(code, slots, planes));
  }
}

template <uint32_t kForm>
const uint32_t* tally_flips(const uint32_t* operands, size_t octets, uint8_t* slots,
                            uint8_t* tally) {
  constexpr size_t kWords = kOctet * FlipForm::numbered(kForm).words();
  const uint32_t* const end = operands + octets * kWords;
#pragma GCC unroll 1
  for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
    uint8_t* base = slots + part;
    asm("" : "+r"(base));  // or the compiler adds `part` to every operand
    Bits planes[8] = {};
    const uint32_t* code = operands;
    do {
      for (size_t at = 0; at < kWords; at += 16) __builtin_prefetch(code + kCodeAhead + at);
      const Bits eight = add_flips<kForm, 3>(code, base, planes), sixteen = planes[3] & eight;
      planes[3] ^= eight;
      planes[5] = planes[4] & sixteen;  // only the last of four octets can carry so far
      planes[4] ^= sixteen;
    } while (code != end);
    transpose_rows<6>(planes);
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) store(tally + k * kPlaneBytes + part, planes[k]);
  }
  return end;
}

template <uint32_t... kForms>
inline const uint32_t* run_tally(uint32_t form, const uint32_t* code, size_t octets,
                                 const BlockJob& job, std::integer_sequence<uint32_t, kForms...>) {
  using Function = const uint32_t*(const uint32_t*, size_t, uint8_t*, uint8_t*);
  static constexpr Function* kByForm[] = {tally_flips<kForms>...};
  return kByForm[form](code + 1, octets, job.slots, job.tallies + code[0]);
}

// Hands `take` the sum of so few tallies that it fits bytes, a vector at a time.
template <typename Take>
__attribute__((always_inline)) inline void sum_tallies(const uint32_t* code, size_t count,
                                                       const uint8_t* tallies, uint8_t constant,
                                                       Take take) {
  for (size_t first = 0; first < kBlockTraces; first += 8 * kVectorBytes) {
    Bytes sums[8];
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) sums[k] = Bytes{} + constant;
    for (size_t i = 0; i < count; i++) {
      const uint8_t* tally = tallies + code[i] + first;
#pragma GCC unroll 8
      for (size_t k = 0; k < 8; k++) sums[k] += (Bytes)load(tally + k * kVectorBytes);
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) take(first + k * kVectorBytes, sums[k]);
  }
}

__attribute__((always_inline)) inline void write_sample(const uint32_t* code, size_t count,
                                                        const BlockJob& job, uint16_t constant,
                                                        SplitSums* row) {
  SplitSummer summer;
  if (count != 0) {
    sum_tallies(code, count, job.tallies, 0,
                [&](size_t at, Bytes sum) { summer.add(sum, (Bytes)load(job.first_class + at)); });
  }
  summer.write(constant, *row);
}

inline void write_sample(const uint32_t* code, size_t count, const BlockJob& job, uint8_t constant,
                         uint8_t* row) {
  sum_tallies(code, count, job.tallies, constant,
              [row](size_t at, Bytes sum) { store(row + at, (Bits)sum); });
}

inline void write_sample(const uint32_t* code, size_t count, const BlockJob& job, uint16_t constant,
                         uint16_t* row) {
  const uint8_t* const tallies = job.tallies;
  constexpr size_t kPerByte = UINT8_MAX / kLongestTally;
  const auto few = [count](size_t first) {
    return count - first < kPerByte ? count - first : kPerByte;
  };
  const auto place = [row](size_t at, size_t half) {
    return reinterpret_cast<uint8_t*>(row + at) + half * kVectorBytes;
  };
  sum_tallies(code, few(0), tallies, 0, [&](size_t at, Bytes sum) {
    for (size_t half = 0; half < 2; half++) {
      store(place(at, half), (Bits)(half_as_shorts(sum, half) + constant));
    }
  });
  for (size_t first = kPerByte; first < count; first += kPerByte) {
    sum_tallies(code + first, few(first), tallies, 0, [&](size_t at, Bytes sum) {
      for (size_t half = 0; half < 2; half++) {
        store(place(at, half), (Bits)(half_as_shorts(sum, half) + (Shorts)load(place(at, half))));
      }
    });
  }
}

inline uint64_t ones_of_xor(const uint8_t* a, const uint8_t* b) {
  uint64_t ones = 0;
  for (size_t part = 0; part < kPlaneBytes; part += sizeof(uint64_t)) {
    uint64_t x, y;
    __builtin_memcpy(&x, a + part, sizeof x);
    __builtin_memcpy(&y, b + part, sizeof y);
    ones += __builtin_popcountll(x ^ y);
  }
  return ones;
}

template <typename Sample>
inline const uint32_t* evaluate_into(const BlockJob& job) {
  uint8_t* const slots = job.slots;
  Sample* row = static_cast<Sample*>(job.samples);
  uint8_t* output = job.output_planes;
  uint64_t* counter = job.counters;
  const uint16_t* constant = job.constants;
  size_t rows_left = job.rows;
  constexpr std::make_integer_sequence<uint32_t, kNotAnd * kGateKinds> kPairKinds;
  constexpr std::make_integer_sequence<uint32_t, FlipForm::kCount> kFlipForms;

  for (const uint32_t* code = job.code;;) {
    const uint32_t header = *code++;
    const size_t count = header >> kOpcodeBits;
    for (int line = 0; line < 4; line++) __builtin_prefetch(code + kCodeAhead + 16 * line);
    switch (const uint32_t opcode = header & ((1 << kOpcodeBits) - 1)) {
      case kXor:
        code = run_gates<kXor>(code, count, slots);
        break;
      case kAnd:
        code = run_gates<kAnd>(code, count, slots);
        break;
      case kAndNot:
        code = run_gates<kAndNot>(code, count, slots);
        break;
      case kOr:
        code = run_gates<kOr>(code, count, slots);
        break;
      case kInput:
        for (size_t i = 0; i < count; i++, code += 2) {
          const uint8_t* plane = job.input_planes + code[1] * kPlaneBytes;
          __builtin_prefetch(plane + 32 * kPlaneBytes, 0, 2);  // mostly the next word's
          __builtin_memcpy(slots + code[0], plane, kPlaneBytes);
        }
        break;
      case kSelectOf2:
        code = run_selects<2>(code, count, slots);
        break;
      case kSelectOf3:
        code = run_selects<3>(code, count, slots);
        break;
      case kSelectOf4:
        code = run_selects<4>(code, count, slots);
        break;
      case kSample:
        write_sample(code + 1, count, job, code[0] + (constant ? *constant++ : 0), row);
        code += 1 + count;
        row += job.sample_stride;
        if (--rows_left == 0) return code;
        break;
      case kOutput:
        for (size_t i = 0; i < count; i++, code += 2, output += kPlaneBytes) {
          for (size_t part = 0; part < kPlaneBytes; part += kVectorBytes) {
            store(output + part, load(slots + code[0] + part) ^ load(slots + code[1] + part));
          }
        }
        break;
      case kCount:
        for (size_t i = 0; i < count; i++, code += 2) {
          *counter++ += ones_of_xor(slots + code[0], slots + code[1]);
        }
        break;
      case kEnd:
        return code;
      default:
        code = opcode < kTally ? run_pairs(opcode - kPair, code, count, slots, kPairKinds)
                               : run_tally(opcode - kTally, code, count, job, kFlipForms);
    }
  }
}

inline const uint32_t* evaluate(const BlockJob& job) {
  if (job.form == RowForm::kSplitSums) return evaluate_into<SplitSums>(job);
  return job.form == RowForm::kShorts ? evaluate_into<uint16_t>(job) : evaluate_into<uint8_t>(job);
}

}  // namespace leaklab::LEAKLAB_PATH
