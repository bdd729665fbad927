// The RAM's array, with a literal in each bit. An address that depends on data is a multiplexer
// over the words that it can reach.
#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "sim/native/graph.h"

namespace leaklab {

using Word = std::array<Literal, 32>;

struct Place {
  uint32_t index, byte_enables;
};

struct Address {
  const Literal* index_bits;
  std::vector<Place> places;  // sorted and distinct; the index is always one of theirs
};

class Ram {
 public:
  // Byte i of the inputs is at offset input_offsets[i], and its bits are inputs 8 * i and up.
  Ram(Graph& graph, const std::vector<uint32_t>& image, const std::vector<uint32_t>& input_offsets)
      : graph_(graph), image_(image) {
    for (uint32_t byte = 0; byte < input_offsets.size(); byte++) {
      inputs_in_[input_offsets[byte] / 4][input_offsets[byte] % 4] = byte + 1;
    }
  }

  // An input becomes a node when it is first read, which is also when the evaluator will load it.
  Word read(uint32_t index) {
    if (const auto found = touched_.find(index); found != touched_.end()) {
      if (!found->second.is_open) {
        for (Literal& bit : open(found->second)) bit = graph_.unparked(bit);
      }
      return found->second.word;
    }
    const uint32_t initial = index < image_.size() ? image_[index] : 0;
    Word word;
    for (uint32_t bit = 0; bit < 32; bit++) word[bit] = initial >> bit & 1;
    if (const auto inputs = inputs_in_.find(index); inputs != inputs_in_.end()) {
      for (uint32_t bit = 0; bit < 32; bit++) {
        const uint32_t byte = inputs->second[bit / 8];
        if (byte != 0) word[bit] = graph_.input(8 * (byte - 1) + bit % 8);
      }
    }
    return word;
  }

  void write(uint32_t index, const Word& word) {
    Touched& touched = touched_[index];
    (touched.is_open ? touched.word : open(touched)) = word;
  }

  // The bits of all words that this segment has used, to be parked, and what they held before it.
  std::pair<std::vector<Literal*>, std::vector<Literal>> close() {
    std::vector<Literal*> bits;
    for (Touched* touched : std::exchange(open_, {})) {
      touched->is_open = false;
      for (Literal& bit : touched->word) bits.push_back(&bit);
    }
    return {std::move(bits), std::exchange(released_, {})};
  }

  Word read(const Address& at) {
    return select(at, at.places.data(), at.places.data() + at.places.size());
  }

  // `flips` is false outside the bytes that are enabled.
  void flip(const Address& at, const Word& flips) {
    scatter(at, at.places.data(), at.places.data() + at.places.size(), kTrue, flips);
  }

 private:
  struct Touched {
    Word word = {};
    bool is_open = false;  // and so no bit is parked
  };

  Word& open(Touched& touched) {
    touched.is_open = true;
    open_.push_back(&touched);
    for (const Literal bit : touched.word) {
      if (bit & kParked) released_.push_back(bit);
    }
    return touched.word;
  }

  // The highest index bit in which the places differ, and the first of them that has it set.
  static std::pair<Literal, const Place*> halve(const Address& at, const Place* first,
                                                const Place* last) {
    const int bit = 31 - __builtin_clz(first->index ^ last[-1].index);
    const auto is_low = [bit](const Place& place) { return !(place.index >> bit & 1); };
    return {at.index_bits[bit], std::partition_point(first, last, is_low)};
  }

  Word select(const Address& at, const Place* first, const Place* last) {
    if (last - first == 1) return read(first->index);
    const auto [is_high, middle] = halve(at, first, last);
    Word word = select(at, first, middle);
    const Word high = select(at, middle, last);
    for (size_t bit = 0; bit < 32; bit++)
      word[bit] = graph_.make_mux(is_high, word[bit], high[bit]);
    return word;
  }

  void scatter(const Address& at, const Place* first, const Place* last, Literal is_here,
               const Word& flips) {
    if (last - first > 1) {
      const auto [is_high, middle] = halve(at, first, last);
      scatter(at, first, middle, graph_.make_and(is_here, is_high ^ 1), flips);
      scatter(at, middle, last, graph_.make_and(is_here, is_high), flips);
      return;
    }
    Word word = read(first->index);
    for (size_t bit = 0; bit < 32; bit++) {
      if (first->byte_enables >> bit / 8 & 1) {
        word[bit] = graph_.make_xor(word[bit], graph_.make_and(is_here, flips[bit]));
      }
    }
    write(first->index, word);
  }

  Graph& graph_;
  std::vector<uint32_t> image_;
  // For each byte of a word, one more than its number among the inputs, or else 0.
  std::unordered_map<uint32_t, std::array<uint32_t, 4>> inputs_in_;
  std::unordered_map<uint32_t, Touched> touched_;
  std::vector<Touched*> open_;
  std::vector<Literal> released_;
};

}  // namespace leaklab
