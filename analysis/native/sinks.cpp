// The accumulators that take rows of integer samples, from an array or straight from an engine.
#include <algorithm>
#include <cstring>
#include <vector>

#include "native/bindings.h"
#include "native/row_sink.h"

namespace leaklab {
namespace {

// Sorts each block's traces into groups. The batch's first trace is at `first_lane` of block 0.
class GroupedSink : public RowSink {
 public:
  GroupedSink(const Array<const uint8_t, 1>& classes, size_t first_lane, size_t class_count,
              size_t samples)
      : classes_(classes.data(), classes.data() + classes.size()),
        first_lane_(first_lane),
        samples_(samples) {
    require(std::all_of(classes_.begin(), classes_.end(),
                        [&](uint8_t number) { return number < class_count; }),
            "a class has no sums");
  }

  void expect(size_t blocks, size_t samples) const override {
    require(first_lane_ + classes_.size() <= blocks * kBlockTraces, "a trace has no samples");
    require(samples <= samples_, "a sample has no sums");
  }

  void start_block(size_t block) override {
    groups_.clear();
    int place_of[256];
    std::fill_n(place_of, 256, -1);
    for (size_t lane = 0; lane < kBlockTraces; lane++) {
      const size_t trace = block * kBlockTraces + lane - first_lane_;  // wraps before the first
      if (trace >= classes_.size()) continue;
      const uint8_t number = classes_[trace];
      if (place_of[number] < 0) {
        place_of[number] = static_cast<int>(groups_.size());
        groups_.push_back({{}, {}, {}, number, lane, 0, !seen_[number]});
        seen_[number] = true;
      }
      Group& group = groups_[place_of[number]];
      group.bytes[lane] = UINT8_MAX, group.words[lane] = UINT16_MAX;
      group.count++;
    }
  }

 protected:
  std::vector<uint8_t> classes_;
  size_t first_lane_, samples_;
  std::vector<Group> groups_;
  bool seen_[256] = {};
};

class SumSink : public GroupedSink {
 public:
  SumSink(const Array<const uint8_t, 1>& classes, size_t first_lane, Array<uint64_t, 2> sums,
          Array<uint64_t, 2> squares)
      : GroupedSink(classes, first_lane, sums.shape(0), sums.shape(1)),
        sums_(sums),
        squares_(squares) {
    require(sums.shape(0) == squares.shape(0) && sums.shape(1) == squares.shape(1),
            "sums and squares differ in shape");
  }

  void add(const Rows& rows) override {
    vector_path().add_sums(
        rows, {groups_.data(), groups_.size(), samples_, sums_.data(), squares_.data()});
  }

  const uint8_t* first_class() const override {
    const bool is_split =
        groups_.size() == 2 && groups_[0].count + groups_[1].count == kBlockTraces;
    return is_split ? groups_[0].bytes : nullptr;
  }

  void add_split(const SplitSums* rows, size_t first, size_t count) override {
    for (const bool is_own : {true, false}) {
      const Group& group = groups_[!is_own];
      const uint64_t traces = group.count;
      uint64_t* const sums = sums_.data() + group.number * samples_ + first;
      uint64_t* const squares = squares_.data() + group.number * samples_ + first;
      for (size_t r = 0; r < count; r++) {
        const SplitSums& row = rows[r];
        const uint64_t sum = is_own ? row.own_sum : row.sum - row.own_sum;
        const uint64_t from_zero = sum + traces * row.origin;
        sums[r] += from_zero;
        squares[r] += (is_own ? row.own_squares : row.squares - row.own_squares) +
                      (sum + from_zero) * row.origin;
      }
    }
  }

 private:
  Array<uint64_t, 2> sums_, squares_;
};

class PowerSink : public GroupedSink {
 public:
  PowerSink(const Array<const uint8_t, 1>& classes, size_t first_lane,
            const Array<const int64_t, 1>& counts, Array<double, 2> origins, Array<double, 3> sums)
      : GroupedSink(classes, first_lane, sums.shape(0), sums.shape(2)),
        origins_(origins),
        sums_(sums) {
    require(sums.shape(1) % 2 == 0 && sums.shape(1) <= 8, "the highest power is 2, 4, 6 or 8");
    require(counts.size() == sums.shape(0) && origins.size() == counts.size() * samples_,
            "each class needs a count and its origins");
    for (size_t i = 0; i < std::min<size_t>(counts.size(), 256); i++) seen_[i] = counts(i) > 0;
  }

  void start_block(size_t block) override {
    GroupedSink::start_block(block);
    for (Group& group : groups_) vector_path().choose_windows(group);
  }

  void add(const Rows& rows) override {
    vector_path().add_row_powers(rows, {groups_.data(), groups_.size(), samples_, sums_.shape(1),
                                        origins_.data(), sums_.data()});
  }

 private:
  Array<double, 2> origins_;
  Array<double, 3> sums_;
};

// `rows` is (samples, traces). It goes through a buffer, since a sink reads whole blocks.
template <typename Sample>
void pour(RowSink& sink, nb::ndarray<const Sample, nb::ndim<2>, nb::device::cpu> rows) {
  const size_t samples = rows.shape(0), traces = rows.shape(1);
  const size_t blocks = (traces + kBlockTraces - 1) / kBlockTraces;
  require(traces <= 1 || samples == 0 || rows.stride(1) == 1, "rows must be contiguous");
  sink.expect(blocks, samples);
  for (size_t block = 0; block < blocks; block++) {
    sink.start_block(block);
    const size_t first = block * kBlockTraces, count = std::min(kBlockTraces, traces - first);
    Sample buffer[kRowsAtOnce][kBlockTraces] = {};
    for (size_t done = 0; done < samples; done += kRowsAtOnce) {
      const size_t taken = std::min(kRowsAtOnce, samples - done);
      for (size_t r = 0; r < taken; r++) {
        std::memcpy(buffer[r], &rows(done + r, first), count * sizeof(Sample));
      }
      sink.add({buffer, sizeof(Sample) > 1, done, taken, kBlockTraces});
    }
  }
}

}  // namespace

void bind_sinks(nb::module_& module) {
  using namespace nb::literals;
  using Classes = const Array<const uint8_t, 1>&;
  nb::class_<RowSink>(module, "RowSink")
      .def("expect", &RowSink::expect)
      .def("start_block", &RowSink::start_block)
      .def("pour", &pour<uint8_t>, "rows"_a.noconvert(), ReleaseGil())
      .def("pour", &pour<uint16_t>, "rows"_a.noconvert(), ReleaseGil());
  nb::class_<SumSink, RowSink>(module, "SumSink")
      .def(nb::init<Classes, size_t, Array<uint64_t, 2>, Array<uint64_t, 2>>(), "classes"_a,
           "first_lane"_a, "sums"_a.noconvert(), "squares"_a.noconvert());
  nb::class_<PowerSink, RowSink>(module, "PowerSink")
      .def(nb::init<Classes, size_t, const Array<const int64_t, 1>&, Array<double, 2>,
                    Array<double, 3>>(),
           "classes"_a, "first_lane"_a, "counts"_a, "origins"_a.noconvert(), "sums"_a.noconvert());
}

}  // namespace leaklab
