#include "runtime/sim/sdma.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {
namespace {

namespace sdma = amd::sdma;
using isa::BitField;

// Sub-opcodes.
constexpr uint32_t linear = 0;
constexpr uint32_t global_timestamp = 2;
constexpr uint32_t sub_window = 4;

// The fields of a header, by the packet that has them.
constexpr BitField nop_count{16, 14};
constexpr BitField atomic_operation{25, 7};
constexpr BitField window_log_element_size{29, 3};
constexpr BitField fill_log_size{30, 2};
constexpr BitField poll_comparison{28, 3};
constexpr BitField poll_memory{31, 1};

// The fields of later dwords.
constexpr BitField element_count{0, 22};
constexpr BitField gfx6_address_high{0, 8};
constexpr BitField window_x{0, 14};
constexpr BitField window_y{16, 14};
constexpr BitField window_z{0, 11};
constexpr BitField window_pitch{13, 19};
constexpr BitField window_slice_pitch{0, 28};

constexpr uint32_t add_64 = 47;

bool compare(uint32_t comparison, uint32_t value, uint32_t reference) {
  switch (comparison) {
    case 0: return true;
    case 1: return value < reference;
    case 2: return value <= reference;
    case 3: return value == reference;
    case 4: return value != reference;
    case 5: return value >= reference;
    case 6: return value > reference;
    default: throw Error("an SDMA poll has a comparison that does not exist");
  }
}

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
  uint64_t qword(size_t index) const { return amd::join_halves(words_[index], words_[index + 1]); }
  uint32_t count(size_t index) const { return field(index, element_count) + sdma::count_bias(generation_); }

  void take(size_t dwords) {
    if (dwords > words_.size()) {
      throw Error(fmt::format("the SDMA packet with header {:#010x} is cut short", words_[0]));
    }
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
    work_.memory.copy(amd::join_halves(words_[1], field(3, gfx6_address_high)),
                      amd::join_halves(words_[2], field(4, gfx6_address_high)), unit * field(0, sdma::gfx6_count));
  }

  void run_later() {
    const uint32_t kind = field(0, sdma::sub_opcode);
    switch (static_cast<sdma::Opcode>(field(0, sdma::opcode))) {
      case sdma::Opcode::nop: return take(1 + field(0, nop_count));
      case sdma::Opcode::copy: return kind == linear ? copy() : kind == sub_window ? copy_window() : unknown();
      case sdma::Opcode::write: return kind == linear ? write() : unknown();
      case sdma::Opcode::fence: return fence();
      case sdma::Opcode::trap: take(2); return work_.interrupt();
      case sdma::Opcode::poll_regmem: return poll();
      case sdma::Opcode::atomic: return field(0, atomic_operation) == add_64 ? add() : unknown();
      case sdma::Opcode::constant_fill: return fill();
      case sdma::Opcode::timestamp: return kind == global_timestamp ? write_timestamp() : unknown();
    }
    unknown();
  }

  void copy() {
    take(7);
    work_.memory.copy(qword(5), qword(3), count(1));
  }

  void copy_window() {
    take(13);
    constexpr size_t source = 1, destination = 6;  // the first of five dwords each
    const unsigned log_element = field(0, window_log_element_size);
    const auto row = [&](size_t side, uint64_t y, uint64_t z) {
      const uint64_t pitch = field(side + 3, window_pitch) + 1;
      const uint64_t slice = field(side + 4, window_slice_pitch) + 1;
      const uint64_t element =
          field(side + 2, window_x) + (field(side + 2, window_y) + y) * pitch + (field(side + 3, window_z) + z) * slice;
      return qword(side) + (element << log_element);
    };
    for (uint32_t z = 0; z <= field(12, window_z); ++z) {
      for (uint32_t y = 0; y <= field(11, window_y); ++y) {
        work_.memory.copy(row(destination, y, z), row(source, y, z), (field(11, window_x) + 1) << log_element);
      }
    }
  }

  void write() {
    take(4);
    take(4 + count(3));
    std::ranges::copy(words_.subspan(4, count(3)), work_.memory.array<uint32_t>(qword(1), count(3)).begin());
  }

  void fill() {
    take(5);
    if (field(0, fill_log_size) == 0) {
      std::ranges::fill(work_.memory.array<uint8_t>(qword(1), count(4)), words_[3]);
    } else {
      std::ranges::fill(work_.memory.array<uint32_t>(qword(1), (count(4) + 3) / 4), words_[3]);
    }
  }

  void fence() {
    take(4);
    std::atomic_ref(work_.memory.at<uint32_t>(qword(1))).store(words_[3]);
  }

  void add() {
    take(8);
    std::atomic_ref(work_.memory.at<uint64_t>(qword(1))) += qword(3);
  }

  void write_timestamp() {
    take(3);
    work_.memory.at<uint64_t>(qword(1)) = Gpu::clock();
  }

  void poll() {
    take(6);
    if (field(0, poll_memory) == 0) return;  // of a register, which is how the host's write cache is flushed
    const uint32_t& watched = work_.memory.at<const uint32_t>(qword(1));
    work_.wait_until([&] {
      return compare(field(0, poll_comparison), __atomic_load_n(&watched, __ATOMIC_ACQUIRE) & words_[4], words_[3]);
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
