// Runs a flat image on a bare core, behind buses that stall and fail, and prints what it does.
//
//     bench IMAGE [NAME=NUMBER ...]
//
// Each line is a cycle, a kind of event and its numbers, in hex. bench.py documents the settings.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "Vbench_top.h"

namespace {

using Word = std::uint32_t;

// As in memory_map.py.
constexpr Word kImageBase = 0x0010'0000;
constexpr Word kHalt = 0x8000'0000;
bool is_faulty(Word address) { return address >> 28 == 4; }
Word untouched_word(Word address) { return address * 0x9e37'79b1 + 0x7f4a'7c15; }

class Memory {
 public:
  explicit Memory(const char* path) {
    std::FILE* file = std::fopen(path, "rb");
    if (!file) std::abort();
    for (Word word = 0; std::fread(&word, 1, 4, file); word = 0) image_.push_back(word);
    std::fclose(file);
  }

  Word& operator[](Word address) {
    const Word index = (address - kImageBase) / 4;
    if (index < image_.size()) return image_[index];
    return elsewhere_.try_emplace(address, untouched_word(address)).first->second;
  }

 private:
  std::vector<Word> image_;
  std::map<Word, Word> elsewhere_;
};

// Grants and answers after up to `most_waits` cycles each. Idle lines carry noise.
class Port {
 public:
  struct Response {
    bool valid, error;
    Word data;
  };

  Port(Word most_waits, Word seed) : most_waits_(most_waits), random_(seed) {}

  Response response(Word cycle) {
    if (queue_.empty() || queue_.front().first > cycle) return {false, false, noise()};
    const Response answer = queue_.front().second;
    queue_.pop_front();
    return answer;
  }

  // An idle bus may show a grant that nobody asked for.
  bool grants() {
    if (until_grant_ > 0) return until_grant_--, false;
    until_grant_ = waits();
    return true;
  }

  void accept(Word cycle, bool error, Word data) {
    queue_.push_back({cycle + 1 + waits(), {true, error, data}});
  }

  Word noise() { return static_cast<Word>(random_()); }

 private:
  Word waits() { return noise() % (most_waits_ + 1); }

  Word most_waits_, until_grant_ = 0;
  std::mt19937 random_;
  std::deque<std::pair<Word, Response>> queue_;
};

class Bench {
 public:
  Bench(const char* image, std::map<std::string, Word> settings)
      : settings_(std::move(settings)),
        memory_(image),
        fetch_(setting("fetch_waits"), setting("seed") + 1),
        data_(setting("data_waits"), setting("seed") + 2),
        random_(setting("seed")) {}

  void run() {
    top_.mutation_i = setting("mutation");
    reset();
    for (const Word last = setting("max_cycles"); cycle_ < last && !halted_; cycle_++) step();
    for (Word address = setting("dump_from"); address < setting("dump_to"); address += 4) {
      std::printf("%x memory %x\n", cycle_, memory_[address]);
    }
  }

 private:
  struct Request {
    Word we, be, address, data;
    bool operator==(const Request&) const = default;
  };

  Word setting(const char* name) const { return settings_.at(name); }

  void clock(bool level) {
    top_.clk_i = level;
    top_.eval();
  }

  void reset() {
    top_.irq_i = top_.instr_gnt_i = top_.instr_rvalid_i = top_.data_gnt_i = top_.data_rvalid_i = 0;
    top_.rst_ni = 1;
    clock(false);
    top_.rst_ni = 0;
    clock(false);
    clock(true);
    clock(false);
    top_.rst_ni = 1;
  }

  void step() {
    drive_buses();
    drive_interrupts();
    clock(false);
    if (top_.instr_req_o && top_.instr_gnt_i) {
      // A failed fetch still carries a word, which must not run.
      fetch_.accept(cycle_, top_.instr_addr_o == unfetchable_, memory_[top_.instr_addr_o]);
    }
    serve_data();
    const bool done = top_.done_o, trap = top_.trap_o;
    const Word pc = top_.pc_o, cause = top_.cause_o;
    clock(true);
    if (trap && cause >> 31) top_.irq_i = 0;
    if (trap && verbose_) std::printf("%x trap %x\n", cycle_, cause);
    if (done && verbose_) report_instruction(pc);
  }

  void drive_buses() {
    const Port::Response fetched = fetch_.response(cycle_), loaded = data_.response(cycle_);
    top_.instr_gnt_i = fetch_.grants();
    top_.instr_rvalid_i = fetched.valid;
    top_.instr_err_i = fetched.error;
    top_.instr_rdata_i = fetched.data;
    top_.data_gnt_i = data_.grants();
    top_.data_rvalid_i = loaded.valid;
    top_.data_err_i = loaded.error;
    top_.data_rdata_i = loaded.data;
  }

  void drive_interrupts() {
    if (top_.irq_i && irq_cycles_ && cycle_ == raised_at_ + irq_cycles_) top_.irq_i = 0;
    const bool due = (irq_at_ && cycle_ == irq_at_) || (irq_every_ && random_() % irq_every_ == 0);
    if (due && !top_.irq_i) {
      top_.irq_i = 1 << random_() % 3;
      raised_at_ = cycle_;
    }
  }

  void serve_data() {
    const Request request{top_.data_we_o, top_.data_be_o, top_.data_addr_o,
                          top_.data_we_o ? top_.data_wdata_o : 0};
    if (waiting_ && !(top_.data_req_o && request == waiting_request_)) {
      std::printf("%x request-changed-before-its-grant\n", cycle_);
    }
    waiting_ = top_.data_req_o && !top_.data_gnt_i;
    waiting_request_ = request;
    if (!top_.data_req_o || !top_.data_gnt_i) return;

    if (request.we && request.address == kHalt) {
      halted_ = request.data != 0;
      if (halted_) std::printf("%x halt %x\n", cycle_, request.data);
      return data_.accept(cycle_, false, data_.noise());
    }
    accesses_++;
    const bool error = is_faulty(request.address) || (fail_every_ && accesses_ % fail_every_ == 0);
    Word lanes = 0;
    for (int lane = 0; lane < 4; lane++) lanes |= (request.be >> lane & 1) * 0xffu << 8 * lane;
    Word& word = memory_[request.address];
    if (request.we && !error) word = (word & ~lanes) | (request.data & lanes);
    data_.accept(cycle_, error, request.we || error ? data_.noise() : word);
    if (verbose_) {
      std::printf("%x %s %x %x %x %x\n", cycle_, request.we ? "write" : "read", request.address,
                  request.be, request.data & lanes, error);
    }
  }

  void report_instruction(Word pc) {
    std::printf("%x done %x", cycle_, pc);
    for (unsigned i = 0; i < 32; i++) {
      if (top_.registers_o[i] != registers_[i]) std::printf(" %x %x", i, top_.registers_o[i]);
      registers_[i] = top_.registers_o[i];
    }
    std::putchar('\n');
  }

  const std::map<std::string, Word> settings_;
  const bool verbose_ = setting("verbose");
  const Word fail_every_ = setting("fail_every"), unfetchable_ = setting("unfetchable");
  const Word irq_at_ = setting("irq_at"), irq_every_ = setting("irq_every");
  const Word irq_cycles_ = setting("irq_cycles");

  Memory memory_;
  Port fetch_, data_;
  std::mt19937 random_;
  Vbench_top top_;
  Word cycle_ = 0, accesses_ = 0, raised_at_ = 0, registers_[32] = {};
  Request waiting_request_{};
  bool waiting_ = false, halted_ = false;
};

}  // namespace

int main(int count, char** arguments) {
  std::map<std::string, Word> settings;
  for (int i = 2; i < count; i++) {
    const std::string pair = arguments[i];
    settings[pair.substr(0, pair.find('='))] = std::stoul(pair.substr(pair.find('=') + 1));
  }
  // Whatever has no reset starts from noise, as on a chip.
  Verilated::randReset(2);
  Verilated::randSeed(static_cast<int>(settings.at("seed")) + 1);
  Verilated::assertOn(settings.at("assertions"));
  Verilated::fatalOnError(false);
  Bench(arguments[1], settings).run();
}
