// The copy engines. The packets are those of Linux's *_sdma_pkt_open.h and ROCr's sdma_registers.h. Each handler first
// lists the bits of its packet that it gives a meaning, and a packet with any other bit set is refused. So a field that
// is missing here, or that a later engine has widened, cannot be dropped in silence.
#include <algorithm>
#include <atomic>
#include <initializer_list>

#include <fmt/core.h>

#include "emulator/driver/engines.hpp"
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
constexpr BitField fill_dwords{31, 1};
constexpr BitField poll_flushes_hdp{26, 1};
constexpr BitField poll_comparison{28, 3};
constexpr BitField poll_memory{31, 1};

// The fields of later dwords.
constexpr BitField gfx6_address_high{0, 8};
constexpr BitField window_x{0, 14};
constexpr BitField window_y{16, 14};
constexpr BitField window_z{0, 11};
constexpr BitField window_slice_pitch{0, 28};
constexpr BitField poll_interval{0, 16};
constexpr BitField poll_retries{16, 12};
constexpr BitField atomic_loop_interval{0, 13};
constexpr BitField trap_context{0, 28};

constexpr uint32_t add_64 = 47;
constexpr uint32_t retry_forever = 0xfff;

constexpr uint32_t any = UINT32_MAX;
constexpr uint32_t dword_aligned = any << 2;
constexpr uint32_t qword_aligned = any << 3;

constexpr uint32_t bits_of(std::same_as<BitField> auto... fields) { return (fields.put(any) | ...); }
constexpr uint32_t header_with(auto... fields) { return bits_of(sdma::opcode, sdma::sub_opcode, fields...); }

class SdmaPacket {
 public:
  SdmaPacket(const Work& work, std::span<const uint32_t> words)
      : work_(work), words_(words), version_(work.gpu.model.family.sdma) {}

  size_t run() {
    version_.gfx6_packets ? run_gfx6() : run_later();
    return size_;
  }

 private:
  uint32_t field(size_t index, BitField bits) const { return bits.get(words_[index]); }
  uint64_t qword(size_t index) const { return amd::join_halves(words_[index], words_[index + 1]); }
  uint32_t count(size_t index) const { return words_[index] + version_.count_bias; }

  /// Takes the packet's first dwords, of which only the `known` bits may be set.
  void take(const char* name, std::initializer_list<uint32_t> known) {
    take_payload(name, known.size());
    for (size_t i = 0; i < known.size(); ++i) {
      if (const uint32_t others = words_[i] & ~known.begin()[i]; others != 0) {
        throw_not_simulated(fmt::format("an SDMA {} with the bits {:#010x} in dword {}", name, others, i));
      }
    }
  }

  void take_payload(const char* name, size_t dwords) {
    size_ += dwords;
    if (size_ > words_.size()) {
      throw Error(fmt::format("an SDMA {} has {} dwords, but only {} were submitted", name, size_, words_.size()));
    }
  }

  void run_gfx6() {
    const uint32_t opcode = field(0, sdma::gfx6_opcode);
    if (opcode == sdma::gfx6_nop) return take("NOP", {bits_of(sdma::gfx6_opcode)});
    if (opcode != sdma::gfx6_copy) throw_not_simulated(fmt::format("gfx6's DMA opcode {}", opcode));
    const bool bytes = field(0, sdma::gfx6_counts_bytes) != 0;
    const uint32_t low = bytes ? any : dword_aligned;
    const uint32_t high = bits_of(gfx6_address_high);
    take("copy", {bits_of(sdma::gfx6_opcode, sdma::gfx6_counts_bytes, sdma::gfx6_count), low, low, high, high});
    work_.memory.copy(amd::join_halves(words_[1], words_[3]), amd::join_halves(words_[2], words_[4]),
                      field(0, sdma::gfx6_count) * (bytes ? 1 : sizeof(uint32_t)));
  }

  void run_later() {
    using sdma::Opcode;
    const uint32_t opcode = field(0, sdma::opcode);
    const uint32_t kind = field(0, sdma::sub_opcode);
    const auto is = [&](Opcode wanted, uint32_t wanted_kind = 0) {
      return opcode == static_cast<uint32_t>(wanted) && kind == wanted_kind;
    };
    if (is(Opcode::nop)) return skip();
    if (is(Opcode::copy, linear)) return copy();
    if (is(Opcode::copy, sub_window)) return copy_window();
    if (is(Opcode::write, linear)) return write();
    if (is(Opcode::fence)) return fence();
    if (is(Opcode::trap)) return trap();
    if (is(Opcode::poll_regmem)) return poll();
    if (is(Opcode::atomic)) return atomic();
    if (is(Opcode::constant_fill)) return fill();
    if (is(Opcode::timestamp, global_timestamp)) return write_timestamp();
    throw_not_simulated(fmt::format("SDMA opcode {} with sub-opcode {}", opcode, kind));
  }

  void skip() {
    take("NOP", {header_with(nop_count)});
    take_payload("NOP", field(0, nop_count));
  }

  void copy() {
    take("linear copy", {header_with(), bits_of(version_.byte_count), 0, any, any, any, any});
    work_.memory.copy(qword(5), qword(3), count(1));
  }

  void copy_window() {
    const uint32_t xy = bits_of(window_x, window_y);
    const uint32_t z_and_pitch = bits_of(window_z, version_.window_pitch);
    const uint32_t slice = bits_of(window_slice_pitch);
    take("sub-window copy", {header_with(window_log_element_size), dword_aligned, any, xy, z_and_pitch, slice,
                             dword_aligned, any, xy, z_and_pitch, slice, xy, bits_of(window_z)});
    constexpr size_t source = 1, destination = 6;  // the first of five dwords each
    const unsigned log_element = field(0, window_log_element_size);
    const auto row = [&](size_t side, uint64_t y, uint64_t z) {
      const uint64_t pitch = field(side + 3, version_.window_pitch) + 1;
      const uint64_t slice_pitch = field(side + 4, window_slice_pitch) + 1;
      const uint64_t element = field(side + 2, window_x) + (field(side + 2, window_y) + y) * pitch +
                               (field(side + 3, window_z) + z) * slice_pitch;
      return qword(side) + (element << log_element);
    };
    const auto size = [&](size_t index, BitField bits) { return field(index, bits) + version_.window_size_bias; };
    for (uint32_t z = 0; z < size(12, window_z); ++z) {
      for (uint32_t y = 0; y < size(11, window_y); ++y) {
        work_.memory.copy(row(destination, y, z), row(source, y, z), size(11, window_x) << log_element);
      }
    }
  }

  void write() {
    take("write", {header_with(), dword_aligned, any, bits_of(version_.write_count)});
    // The packet may write over itself, so its fields are read first.
    const uint64_t address = qword(1);
    const uint32_t dwords = count(3);
    take_payload("write", dwords);
    for (uint32_t i = 0; i < dwords; ++i) work_.memory.at<uint32_t>(address + i * sizeof(uint32_t)) = words_[4 + i];
  }

  /// A fill of dwords ignores the low bits of its count, which ROCr leaves clear and libdrm sets.
  void fill() {
    const bool dwords = field(0, fill_dwords) != 0;
    take("fill", {header_with(fill_dwords), dwords ? dword_aligned : any, any, any, bits_of(version_.byte_count)});
    if (dwords) {
      work_.memory.fill(qword(1), words_[4] / sizeof(uint32_t) + version_.count_bias, words_[3]);
    } else {
      work_.memory.fill(qword(1), count(4), static_cast<uint8_t>(words_[3]));
    }
  }

  void fence() {
    take("fence", {header_with(), dword_aligned, any, any});
    std::atomic_ref(work_.memory.at<uint32_t>(qword(1))).store(words_[3]);
  }

  void trap() {
    version_.trap_has_context ? take("trap", {header_with(), bits_of(trap_context)}) : take("trap", {header_with()});
    work_.interrupt();
  }

  void atomic() {
    if (const uint32_t operation = field(0, atomic_operation); operation != add_64) {
      throw_not_simulated(fmt::format("SDMA atomic operation {}", operation));
    }
    take("atomic",
         {header_with(atomic_operation), qword_aligned, any, any, any, any, any, bits_of(atomic_loop_interval)});
    std::atomic_ref(work_.memory.at<uint64_t>(qword(1))) += qword(3);
  }

  void write_timestamp() {
    take("timestamp", {header_with(), qword_aligned, any});
    work_.memory.at<uint64_t>(qword(1)) = SimulatedGpu::clock();
  }

  void poll() {
    take("poll", {header_with(poll_flushes_hdp, poll_comparison, poll_memory), dword_aligned, any, any, any,
                  bits_of(poll_interval, poll_retries)});
    const uint32_t comparison = field(0, poll_comparison);
    if (field(0, poll_memory) == 0) {
      // Linux and ROCr each have a form that only flushes the host's write cache, which the simulation lacks.
      if (field(0, poll_flushes_hdp) != 0 || comparison == poll_always_holds) return;
      throw_not_simulated("an SDMA poll of a register");
    }
    const uint32_t& watched = work_.memory.at<const uint32_t>(qword(1));
    work_.wait_until([&] {
      if (poll_holds(comparison, __atomic_load_n(&watched, __ATOMIC_ACQUIRE) & words_[4], words_[3])) return true;
      if (field(5, poll_retries) != retry_forever) throw_not_simulated("an SDMA poll that gives up");
      return false;
    });
  }

  const Work& work_;
  std::span<const uint32_t> words_;
  const amd::SdmaVersion& version_;
  size_t size_ = 0;
};

}  // namespace

size_t run_sdma_packet(const Work& work, std::span<const uint32_t> words) { return SdmaPacket(work, words).run(); }

}  // namespace gcnkit::sim
