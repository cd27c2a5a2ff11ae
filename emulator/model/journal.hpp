#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <ranges>
#include <utility>
#include <vector>

#include "emulator/check/footprint.hpp"
#include "emulator/cpu/context.hpp"

namespace gcnkit::timing {

/// The lines that a sample of workgroups overwrites. They are put back when the journal ends. A sample writes little of
/// each buffer, so this is far cheaper than the copies of a cpu::Checkpoint.
class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() {
    for (const Entry& entry : std::views::reverse(entries_)) std::copy_n(entry.bytes.data(), entry.size, entry.host);
  }

  /// Saves the part of a short line that lies in `region`.
  void save(uint64_t line, const cpu::CachedRegion& region) {
    const uint64_t first = std::max(line * line_size, region.address);
    const uint64_t end = std::min((line + 1) * line_size, region.address + region.size);
    if (first >= end || std::exchange(recent_[line % recent_.size()], line) == line) return;
    Entry& entry = entries_.emplace_back(Entry{reinterpret_cast<std::byte*>(region.host + (first - region.address)),
                                               static_cast<uint32_t>(end - first)});
    std::copy_n(entry.host, entry.size, entry.bytes.data());
  }

 private:
  static constexpr uint64_t line_size = uint64_t{1} << checker::short_line_shift;

  struct Entry {
    std::byte* host;
    uint32_t size;
    std::array<std::byte, line_size> bytes{};
  };

  std::deque<Entry> entries_;
  std::vector<uint64_t> recent_ = std::vector<uint64_t>(65521);  ///< Only a line's first entry matters.
};

}  // namespace gcnkit::timing
