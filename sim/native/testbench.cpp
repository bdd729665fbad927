// The Verilator engine: a C interface to the Verilated SoC. It is compiled with each core's model,
// not into the extension module.
#include <algorithm>
#include <cstring>
#include <vector>

#include "Vsim_top.h"
#include "soc.h"
#include "substitutions.h"

namespace leaklab {

// One execution. verilator.py declares the same fields in the same order.
struct Job {
  const uint32_t* image;
  size_t image_words;
  const uint32_t* input_offsets;
  const uint8_t* inputs;
  size_t input_bytes;
  const uint32_t* output_offsets;
  uint8_t* outputs;
  size_t output_bytes;
  size_t max_cycles;
  uint16_t* samples;  // room for max_cycles
  Cycle* timeline;    // likewise
  const uint32_t* weights;
  size_t probes;
  const uint32_t* words;  // those of the `probes_o` port that the model observes
  size_t word_count;
  // For each of these samples, in rising order, three rows of counts by probe: the flips, the ones
  // before and the ones after.
  const uint32_t* split_samples;
  uint16_t* split_counts;
  size_t splits;
  size_t measure;  // a value counts as a change from zero
  // Room for the words that change while the trigger is high, if they are wanted.
  WordChange* changes;
  size_t change_room;
  const Generator* generator;
  const uint8_t* fresh;
  size_t fresh_bytes;
  const Substitution* substitutions;
  size_t substitution_count;
  // Results
  size_t drawn;  // if it passes `fresh_bytes`, the run has ended there
  size_t cycles;
  size_t sample_count;
  size_t change_count;  // those beyond the room are lost
};

class Testbench {
 public:
  Testbench() : ram_(kRamWords), soc_(single_threaded(context_)) {}

  void run(Job& job) {
    load(job);
    reset();
    choose_words(job);
    const bool values = job.measure == kValues;
    if (!values) gather(before_);
    job.change_count = job.drawn = 0;
    const bool weighted = std::any_of(job.weights, job.weights + job.probes,
                                      [](uint32_t weight) { return weight != 1; });
    Substitutions substitutions({job.substitutions, job.substitutions + job.substitution_count});
    size_t cycles = 0, samples = 0, split = 0;
    while (cycles < job.max_cycles) {
      const Cycle cycle = job.timeline[cycles++] = {soc_.pc_o, soc_.status_o};
      if (cycle.halted()) break;
      const Change memory = serve(cycle, values);
      if (cycle.reads()) play_generator(job, cycle);
      if (job.drawn > job.fresh_bytes) break;
      if (values) gather(after_);
      tick();
      substitute(substitutions);
      if (!values) gather(after_);
      if (cycle.trigger()) {
        if (job.changes) record_changes(job, samples, memory);
        if (split < job.splits && job.split_samples[split] == samples) {
          split_counts(job, memory, job.split_counts + split++ * 3 * job.probes);
        }
        const uint32_t flips =
            weighted ? weighted_flips(job, memory) : memory.flips() + probe_flips();
        job.samples[samples++] = std::min<uint32_t>(flips, UINT16_MAX);
      }
      if (!values) before_.swap(after_);
    }
    job.cycles = cycles;
    job.sample_count = samples;
    for (size_t i = 0; i < job.output_bytes; i++) job.outputs[i] = bytes()[job.output_offsets[i]];
  }

 private:
  struct Run {
    uint32_t first, count;
  };

  struct Change {
    uint32_t before, after;
    uint32_t flips() const { return __builtin_popcount(before ^ after); }
  };

  static VerilatedContext* single_threaded(VerilatedContext& context) {
    context.threads(1);
    return &context;
  }

  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(ram_.data()); }

  void load(const Job& job) {
    std::copy_n(job.image, job.image_words, ram_.begin());
    if (used_words_ > job.image_words) {
      std::fill(ram_.begin() + job.image_words, ram_.begin() + used_words_, 0);
    }
    used_words_ = job.image_words;
    for (size_t i = 0; i < job.input_bytes; i++) bytes()[job.input_offsets[i]] = job.inputs[i];
  }

  void choose_words(const Job& job) {
    runs_.clear();
    for (size_t i = 0; i < job.word_count; i++) {
      if (i == 0 || job.words[i] != job.words[i - 1] + 1) runs_.push_back({job.words[i], 0});
      runs_.back().count++;
    }
    before_.assign(job.word_count + job.word_count % 2, 0);
    after_ = before_;
  }

  void gather(std::vector<uint32_t>& words) const {
    // Verilator makes a port of one or two words an integer, and a wider one an array.
    const auto* port = reinterpret_cast<const uint32_t*>(&soc_.probes_o);
    uint32_t* next = words.data();
    for (const Run& run : runs_) next = std::copy_n(port + run.first, run.count, next);
  }

  void reset() {
    soc_.rst_ni = 0;
    soc_.forcing_i = 0;
    tick();
    soc_.rst_ni = 1;
  }

  void tick() {
    soc_.clk_i = 0;
    soc_.eval();
    soc_.clk_i = 1;
    soc_.eval();
  }

  // Plays the RAM's array for one cycle, and returns what became of the bytes written.
  Change serve(const Cycle& cycle, bool from_zero) {
    soc_.fetch_word_i = ram_[soc_.fetch_index_o];
    uint32_t& word = ram_[cycle.ram_index()];
    soc_.ram_rdata_i = word;
    if (!cycle.writes()) return {0, 0};
    uint32_t enabled = 0;
    for (uint32_t bit = 0; bit < 32; bit += 8) enabled |= cycle.enables_bit(bit) ? 0xffu << bit : 0;
    const Change change = {word & enabled, soc_.ram_wdata_o & enabled};
    word ^= change.before ^ change.after;
    used_words_ = std::max<size_t>(used_words_, cycle.ram_index() + 1);
    return from_zero ? Change{0, change.after} : change;
  }

  void substitute(Substitutions& substitutions) {
    if (soc_.forcing_i) {
      soc_.forcing_i = 0;
      soc_.eval();
    }
    const Substitution* due = substitutions.due(soc_.pc_o, kRetires.of(soc_.status_o));
    if (!due) return;
    const uint32_t result = soc_.computed_o[0];
    ram_[due->record] = result & due->recorded_bits;
    uint32_t change = 0;
    for (uint32_t bit = 0; bit < 32; bit++) {
      const uint32_t source = due->sources[bit];
      if (source == Substitution::kKeep) continue;
      const uint32_t stored = source > 1 ? ram_[source / 64] >> source / 2 % 32 : 0;
      change |= ((stored ^ source ^ result >> bit) & 1) << bit;
    }
    for (uint32_t net = 0; net < Substitution::kNets; net++) {
      soc_.forced_i[net] = soc_.computed_o[net] ^ change;
    }
    soc_.forcing_i = due->nets;
    soc_.eval();
  }

  void play_generator(Job& job, const Cycle& cycle) {
    const Generator& generator = *job.generator;
    if (cycle.ram_index() == generator.status) soc_.ram_rdata_i = generator.ready;
    if (generator.is_fresh(cycle.ram_index())) {
      soc_.ram_rdata_i = 0;
      for (uint32_t bit = 0; bit < 32; bit += 8) {
        if (cycle.enables_bit(bit) && job.drawn++ < job.fresh_bytes) {
          soc_.ram_rdata_i |= uint32_t{job.fresh[job.drawn - 1]} << bit;
        }
      }
    }
    if (generator.is_replayed(cycle.ram_index())) ram_[generator.replay()] = soc_.ram_rdata_i;
  }

  uint32_t probe_flips() const {
    uint32_t flips = 0;
    for (size_t i = 0; i < after_.size(); i += 2) {
      uint64_t pair, pair_before;
      std::memcpy(&pair, &after_[i], sizeof pair);
      std::memcpy(&pair_before, &before_[i], sizeof pair);
      flips += __builtin_popcountll(pair ^ pair_before);
    }
    return flips;
  }

  template <typename Visit>
  void for_each_change(const Job& job, Change memory, Visit visit) const {
    visit(kMemoryWordProbe, memory);
    for (size_t i = 0; i < job.word_count; i++) {
      visit(probe_of_word(i, job.probes), Change{before_[i], after_[i]});
    }
  }

  uint32_t weighted_flips(const Job& job, Change memory) const {
    uint32_t flips = 0;
    for_each_change(job, memory, [&](uint32_t probe, Change change) {
      flips += job.weights[probe] * change.flips();
    });
    return flips;
  }

  void split_counts(const Job& job, Change memory, uint16_t* rows) const {
    for_each_change(job, memory, [&](uint32_t probe, Change change) {
      const uint32_t weight = job.weights[probe];
      rows[probe] += weight * change.flips();
      rows[job.probes + probe] += weight * __builtin_popcount(change.before);
      rows[2 * job.probes + probe] += weight * __builtin_popcount(change.after);
    });
  }

  void record_changes(Job& job, uint32_t cycle, Change memory) const {
    const auto record = [&](uint32_t word, uint32_t before, uint32_t after) {
      if (job.change_count < job.change_room) {
        job.changes[job.change_count] = {cycle, word, before, after};
      }
      job.change_count++;
    };
    if (memory.before | memory.after) record(0, memory.before, memory.after);
    for (uint32_t i = 0; i < job.word_count; i++) {
      if (before_[i] != after_[i]) record(i + 1, before_[i], after_[i]);
    }
  }

  std::vector<uint32_t> ram_;
  size_t used_words_ = 0;
  std::vector<Run> runs_;
  std::vector<uint32_t> before_, after_;  // the observed words, padded to whole pairs
  VerilatedContext context_;
  Vsim_top soc_;
};

}  // namespace leaklab

#pragma GCC visibility push(default)
extern "C" {
leaklab::Testbench* leaklab_create() { return new leaklab::Testbench; }
void leaklab_run(leaklab::Testbench* testbench, leaklab::Job* job) { testbench->run(*job); }
}
#pragma GCC visibility pop
