// Follows one cycle's changes through a netlist with inertial gate delays.
//
// A net's waveform is a list of times, each with the value that the net has from then on. Values
// are names of planes, so this is done once for many blocks. Public values fold away here, and a
// gate whose operands rest is never looked at.
#pragma once

#include "sim/native/specialiser.h"
#include "sim/timed/native/timed_code.h"

namespace leaklab {

// `Count` in sim/engine.py.
enum Counted : uint32_t { kEveryTransition, kOnesBefore, kOnesAfter };

class Waveforms {
 public:
  // Of the gates, only `observed` count. All sources start false.
  Waveforms(const std::vector<Gate>& gates, const std::vector<uint32_t>& delays,
            const std::vector<uint32_t>& observed, uint32_t most_fed);

  // A source takes a constant, or one of `code.fed`, at time 0.
  void change(uint32_t gate, Literal value);
  // If it `is_timed`, gates have their delays. If it `counts`, it does `count_all` on its way.
  void propagate(bool is_timed, bool counts);
  void count(uint32_t gate, Counted counted);
  // The ones after are those of the nets that have moved.
  void count_all(Counted counted);
  const CycleCode& end_cycle();

  TimedCode code;

 private:
  struct Event {
    uint32_t time;
    Literal value;
  };

  struct Net {
    Literal value;   // when the cycle began
    uint32_t first;  // its events run to one at kNever. The first of all is such
  };

  struct Cell {
    Term operands;  // literals over nets
    uint32_t gate, delay;
    bool is_observed;
  };

  static constexpr uint32_t kNever = UINT32_MAX;

  uint32_t place(const std::vector<Gate>& gates, const std::vector<uint32_t>& delays,
                 uint32_t gate);
  Literal value_of(Literal net) const { return nets_[net / 2].value ^ (net & 1); }
  bool rests_at(Literal net, Literal value) const {
    return nets_[net / 2].first == 0 && value_of(net) == value;
  }
  void copy_undelayed(Literal net);
  void merge_undelayed(uint32_t net);
  void delay(uint32_t net, uint32_t by);
  void publish(uint32_t net, size_t first);
  void count_net(uint32_t net, Counted counted);
  Literal last_value(uint32_t net) const;

  std::vector<uint32_t> net_of_;  // by gate. A net comes after its operands
  std::vector<Cell> cells_;
  std::vector<Net> nets_;
  std::vector<uint32_t> readers_, first_reader_;
  std::vector<uint64_t> is_due_;  // a bit for each net
  std::vector<Event> events_, undelayed_;
  std::vector<uint32_t> moved_;
};

}  // namespace leaklab
