// A bit-sliced model of the latency core's mask, to count its biases over many seeds.
// mask_bias.py builds it, and checks it against the RTL.

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

namespace {

using Slice = std::uint64_t __attribute__((vector_size(32)));  // one bit of 256 states
using Word = std::array<Slice, 32>;

constexpr int kFullRounds = 16;
constexpr int kRoundConstant[kFullRounds] = {1, 2, 10, 0, 11, 1, 1, 9, 10, 8, 9, 10, 11, 11, 9, 3};
constexpr int kRho[25] = {0, 1, 2, 0, 3, 0, 0, 2, 3, 0, 3, 2, 3,
                          1, 3, 1, 1, 3, 1, 0, 2, 2, 1, 0, 2};

void apply_round(Slice (&state)[100], int round) {
  Slice parity[20], moved[100];
  for (int i = 0; i < 20; i++) {
    parity[i] = state[i] ^ state[i + 20] ^ state[i + 40] ^ state[i + 60] ^ state[i + 80];
  }
#pragma GCC unroll 100
  for (int i = 0; i < 100; i++) {
    const int x = i / 4 % 5, y = i / 20, z = i % 4;
    moved[4 * (y + 5 * ((2 * x + 3 * y) % 5)) + (z + kRho[i / 4]) % 4] =
        state[i] ^ parity[4 * ((x + 4) % 5) + z] ^ parity[4 * ((x + 1) % 5) + (z + 3) % 4];
  }
#pragma GCC unroll 100
  for (int i = 0; i < 100; i++) {
    const int plane = i / 20 * 20;
    state[i] = moved[i] ^ (~moved[plane + (i + 4) % 20] & moved[plane + (i + 8) % 20]);
  }
  for (int z = 0; z < 4; z++) {
    if (kRoundConstant[round] >> z & 1) state[z] = ~state[z];
  }
}

void add_mask(Word& sum, const Word& seeds, std::uint32_t address, int rounds) {
  Slice state[100] = {};
  for (int i = 0; i < 32; i++) state[i] = seeds[i];
  for (int i = 2; i < 32; i++) state[30 + i] = address >> i & 1 ? ~Slice{} : Slice{};
  for (int round = kFullRounds - rounds; round < kFullRounds; round++) apply_round(state, round);
  for (int i = 0; i < 32; i++) sum[i] ^= state[i];
}

}  // namespace

extern "C" std::uint32_t mask_of(std::uint32_t seed, std::uint32_t address, int rounds) {
  Word seeds, sliced{};
  for (int i = 0; i < 32; i++) seeds[i] = seed >> i & 1 ? ~Slice{} : Slice{};
  add_mask(sliced, seeds, address, rounds);
  std::uint32_t mask = 0;
  for (int i = 0; i < 32; i++) mask |= static_cast<std::uint32_t>(sliced[i][0] & 1) << i;
  return mask;
}

// Each of `groups` rows of `addresses` has `width` entries. For each row and bit, adds to `ones`
// how often the XOR of the row's masks has that bit set, over 256 * `blocks` random seeds.
extern "C" void count_ones(const std::uint32_t* addresses, std::size_t groups, std::size_t width,
                           int rounds, std::size_t blocks, std::uint64_t stream,
                           std::uint64_t* ones) {
  std::mt19937_64 generator(stream);
  for (std::size_t block = 0; block < blocks; block++) {
    Word seeds;
    for (Slice& slice : seeds) slice = Slice{generator(), generator(), generator(), generator()};
    for (std::size_t group = 0; group < groups; group++) {
      Word sum{};
      for (std::size_t i = 0; i < width; i++) {
        add_mask(sum, seeds, addresses[group * width + i], rounds);
      }
      for (int bit = 0; bit < 32; bit++) {
        for (int part = 0; part < 4; part++) {
          ones[32 * group + bit] += __builtin_popcountll(sum[bit][part]);
        }
      }
    }
  }
}
