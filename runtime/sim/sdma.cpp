#include "runtime/sim/sdma.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {
namespace {

namespace sdma = amd::sdma;
using isa::BitField;

constexpr uint32_t linear = 0;
constexpr uint32_t rectangle = 4;
constexpr uint32_t add_64 = 47;
constexpr uint32_t global_timestamp = 2;

class Packet {
 public:
  Packet(const Work& work, std::span<const uint32_t> words)
      : work_(work), words_(words), generation_(work.gpu.model.processor().generation) {}

  size_t run() {
    generation_ == 6 ? run_gfx6() : run_later();
    return size_;
  }

 private:
  uint32_t field(size_t index, BitField bits) const { return bits.get(words_[index]); }
  uint64_t address(size_t index) const { return amd::join_halves(words_[index], words_[index + 1]); }
  uint32_t count(size_t index) const { return field(index, {0, 22}) + sdma::count_bias(generation_); }

  void take(size_t dwords) {
    if (dwords > words_.size())
      throw Error(fmt::format("the SDMA packet with header {:#010x} is cut short", words_[0]));
    size_ = dwords;
  }

  [[noreturn]] void unknown() const {
    throw Error(fmt::format("the SDMA packet with header {:#010x} is not simulated", words_[0]));
  }

  void run_gfx6() {
    if (field(0, sdma::gfx6_opcode) == sdma::gfx6_nop) return take(1);
    if (field(0, sdma::gfx6_opcode) != sdma::gfx6_copy) unknown();
    take(5);
    const uint32_t unit = field(0, sdma::gfx6_counts_bytes) != 0 ? 1 : 4;
    work_.memory.copy(amd::join_halves(words_[1], words_[3] & 0xff), amd::join_halves(words_[2], words_[4] & 0xff),
                      unit * field(0, sdma::gfx6_count));
  }

  void run_later() {
    const uint32_t kind = field(0, sdma::sub_opcode);
    switch (static_cast<sdma::Opcode>(field(0, sdma::opcode))) {
      case sdma::Opcode::nop: return take(1 + field(0, {16, 14}));
      case sdma::Opcode::copy: return kind == linear ? copy() : kind == rectangle ? copy_rectangle() : unknown();
      case sdma::Opcode::write: return kind == linear ? write() : unknown();
      case sdma::Opcode::fence: take(4); return std::atomic_ref(work_.memory.at<uint32_t>(address(1))).store(words_[3]);
      case sdma::Opcode::trap: take(2); return work_.interrupt();
      case sdma::Opcode::poll_regmem: return poll();
      case sdma::Opcode::atomic:
        if (field(0, {25, 7}) != add_64) unknown();
        take(8);
        std::atomic_ref(work_.memory.at<uint64_t>(address(1))) += address(3);
        return;
      case sdma::Opcode::constant_fill: return fill();
      case sdma::Opcode::timestamp:
        if (kind != global_timestamp) unknown();
        take(3);
        work_.memory.at<uint64_t>(address(1)) = Gpu::clock();
        return;
    }
    unknown();
  }

  void copy() {
    take(7);
    work_.memory.copy(address(5), address(3), count(1));
  }

  void copy_rectangle() {
    take(13);
    const unsigned log_element = field(0, {29, 3});
    const auto row = [&](size_t side, uint64_t y, uint64_t z) {
      const uint64_t pitch = field(side + 3, {13, 19}) + 1;
      const uint64_t slice = field(side + 4, {0, 28}) + 1;
      const uint64_t element =
          field(side + 2, {0, 14}) + (field(side + 2, {16, 14}) + y) * pitch + (field(side + 3, {0, 11}) + z) * slice;
      return address(side) + (element << log_element);
    };
    for (uint32_t z = 0; z <= field(12, {0, 11}); ++z) {
      for (uint32_t y = 0; y <= field(11, {16, 14}); ++y) {
        work_.memory.copy(row(6, y, z), row(1, y, z), (field(11, {0, 14}) + 1) << log_element);
      }
    }
  }

  void write() {
    take(4);
    take(4 + count(3));
    std::ranges::copy(words_.subspan(4, count(3)), work_.memory.array<uint32_t>(address(1), count(3)).begin());
  }

  void fill() {
    take(5);
    if (field(0, {30, 2}) == 0) {
      std::ranges::fill(work_.memory.array<uint8_t>(address(1), count(4)), words_[3]);
    } else {
      std::ranges::fill(work_.memory.array<uint32_t>(address(1), (count(4) + 3) / 4), words_[3]);
    }
  }

  void poll() {
    take(6);
    if (field(0, {31, 1}) == 0) return;  // of a register, which is how the host's write cache is flushed
    const uint32_t& watched = work_.memory.at<const uint32_t>(address(1));
    work_.wait_until([&] {
      const uint32_t value = __atomic_load_n(&watched, __ATOMIC_ACQUIRE) & words_[4];
      const uint32_t reference = words_[3];
      const bool outcomes[8] = {true,
                                (value < reference),
                                value <= reference,
                                value == reference,
                                value != reference,
                                value >= reference,
                                (value > reference)};
      return outcomes[field(0, {28, 3})];
    });
  }

  const Work& work_;
  std::span<const uint32_t> words_;
  unsigned generation_;
  size_t size_ = 0;
};

}  // namespace

size_t run_sdma_packet(const Work& work, std::span<const uint32_t> words) { return Packet(work, words).run(); }

}  // namespace gcnkit::sim
