// Prints what one core can do in a second, in planes of 64 bytes: accesses to the first cache,
// logic operations, and 16-bit multiplications.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

#if defined(__AVX512BW__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

#ifdef __x86_64__
#define IN_REGISTER(value) asm volatile("" : "+x"(value))
#else
#define IN_REGISTER(value) asm volatile("" : "+w"(value))
#endif

using Vector = uint16_t __attribute__((vector_size(kBytes)));

constexpr int kTurns = 200'000, kChains = 12;

// As arguments they stay in registers, which an array would not.
template <typename Turn, typename... Chains>
void run(Turn turn, Chains... chains) {
  if constexpr (sizeof...(chains) < kChains) {
    run(turn, Vector{}, chains...);
  } else {
    for (int i = 0; i < kTurns; i++) {
      int k = 0;
      ((chains = turn(chains, k++)), ...);
    }
  }
}

// `turn` does `each` things to one vector.
template <typename Turn>
double planes_a_second(int each, Turn turn) {
  double least = 1;
  for (int attempt = 0; attempt < 1000; attempt++) {
    const auto start = std::chrono::steady_clock::now();
    run(turn);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count());
  }
  return 1.0 * each * kTurns * kChains * kBytes / 64 / least;
}

int main() {
  static volatile Vector slots[3][kChains];
  Vector other = {};
  IN_REGISTER(other);
  const auto gate = [](Vector chain, int k) {
    slots[2][k] = slots[0][k] ^ slots[1][k];
    return chain;
  };
  const auto logic = [=](Vector chain, int) {
    chain ^= other;
    IN_REGISTER(chain);
    return chain;
  };
  const auto product = [=](Vector chain, int) {
    chain *= other;
    IN_REGISTER(chain);
    return chain;
  };
  std::printf("%f %f %f\n", planes_a_second(3, gate), planes_a_second(1, logic),
              planes_a_second(1, product));
}
