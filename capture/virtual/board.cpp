// The virtual board: the Verilated SoC, the scope's end of its UART, and a recorder of bit flips.
// It is compiled with each core's model, not into the extension module.
#include <algorithm>
#include <cstring>
#include <deque>

#include "Vvirtual_top.h"

namespace leaklab {

// machine.py declares the same fields in the same order.
struct Wires {
  double host_bit_cycles;
  size_t bit_cycles;
  size_t reset;
  const uint32_t* weights;  // the memory word's, then one for each word of probes_o
  uint16_t* flips;          // `segments` rows of `span` cycles, each from a rising trigger
  size_t segments;
  size_t span;
  // Counted up from whatever the host left in them.
  size_t triggers;
  size_t trigger_cycles;
  size_t recorded_cycles;
  // The pins after the last cycle.
  size_t tx;
  size_t trigger;
};

class Board {
 public:
  Board() : soc_(single_threaded(context_)) {}

  void send(const uint8_t* bytes, size_t count) {
    outgoing_.insert(outgoing_.end(), bytes, bytes + count);
  }

  // Runs until `room` bytes have come, the software only waits for input, or the time is over.
  size_t run(Wires& wires, uint8_t* incoming, size_t room, size_t cycles) {
    size_t count = 0, polls = 0;
    soc_.bit_cycles_i = wires.bit_cycles;
    soc_.rst_ni = !wires.reset;
    for (; cycles && count < room && polls < kPollsWhenIdle; cycles--) {
      soc_.rx_i = next_level(wires.host_bit_cycles);
      tick(wires);
      if (listen(wires.host_bit_cycles)) incoming[count++] = heard_;
      const bool busy = soc_.working_o || !outgoing_.empty() || hearing_ || recording(wires);
      polls = busy ? 0 : polls + (soc_.polling_o || wires.reset);
    }
    wires.tx = soc_.tx_o;
    wires.trigger = soc_.trigger_o;
    return count;
  }

 private:
  static constexpr size_t kProbeWords = sizeof(Vvirtual_top::probes_o) / sizeof(uint32_t);
  static constexpr size_t kPollsWhenIdle = 16;
  static constexpr int kStopBit = 9;

  static VerilatedContext* single_threaded(VerilatedContext& context) {
    context.threads(1);
    return &context;
  }

  bool recording(const Wires& wires) const {
    return wires.triggers && wires.triggers <= wires.segments && column_ < wires.span;
  }

  void tick(Wires& wires) {
    if (soc_.trigger_o && !was_triggered_) {
      wires.triggers++;
      column_ = 0;
    }
    was_triggered_ = soc_.trigger_o;
    wires.trigger_cycles += soc_.trigger_o;
    if (!recording(wires)) return edge();

    uint32_t before[kProbeWords];
    std::memcpy(before, soc_.probes_o.data(), sizeof before);
    uint32_t flips = wires.weights[0] * __builtin_popcount(soc_.memory_flips_o);
    edge();
    for (size_t i = 0; i < kProbeWords; i++) {
      flips += wires.weights[i + 1] * __builtin_popcount(before[i] ^ soc_.probes_o[i]);
    }
    wires.flips[(wires.triggers - 1) * wires.span + column_++] = std::min<uint32_t>(flips, 0xffff);
    wires.recorded_cycles++;
  }

  void edge() {
    soc_.clk_i = 0;
    soc_.eval();
    soc_.clk_i = 1;
    soc_.eval();
  }

  bool next_level(double bit_cycles) {
    if (outgoing_.empty()) return true;
    const int bit = sent_cycles_++ / bit_cycles;
    const bool level = bit >= kStopBit || (outgoing_.front() << 1) >> bit & 1;
    if (sent_cycles_ >= (kStopBit + 1) * bit_cycles) {
      outgoing_.pop_front();
      sent_cycles_ = 0;
    }
    return level;
  }

  // Samples the middle of each bit. Like a real receiver, it makes bytes of a wrong baud rate.
  bool listen(double bit_cycles) {
    if (!hearing_) {
      hearing_ = !soc_.tx_o;
      heard_cycles_ = 0;
      next_bit_ = 1;
      return false;
    }
    if (++heard_cycles_ < (next_bit_ + 0.5) * bit_cycles) return false;
    hearing_ = next_bit_++ < kStopBit;
    if (hearing_) heard_ = heard_ >> 1 | soc_.tx_o << 7;
    return !hearing_;
  }

  std::deque<uint8_t> outgoing_;
  size_t sent_cycles_ = 0, heard_cycles_ = 0, column_ = 0;
  int next_bit_ = 0;
  uint8_t heard_ = 0;
  bool hearing_ = false, was_triggered_ = false;
  VerilatedContext context_;
  Vvirtual_top soc_;
};

}  // namespace leaklab

#pragma GCC visibility push(default)
extern "C" {
leaklab::Board* board_create() { return new leaklab::Board; }
void board_destroy(leaklab::Board* board) { delete board; }
void board_send(leaklab::Board* board, const uint8_t* bytes, size_t count) {
  board->send(bytes, count);
}
size_t board_run(leaklab::Board* board, leaklab::Wires* wires, uint8_t* incoming, size_t room,
                 size_t cycles) {
  return board->run(*wires, incoming, room, cycles);
}
}
#pragma GCC visibility pop
