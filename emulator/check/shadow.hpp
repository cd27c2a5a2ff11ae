// What is remembered of the accesses to memory. A wave mostly touches whole cache lines, so each line has a short list
// of accesses, with a bit for each of its 64 bytes. The lists are bounded: they take at most 15 times the line,
// unless it is full of flags.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <unordered_map>

#include <llvm/ADT/SmallVector.h>

#include "emulator/check/clock.hpp"

namespace gcnkit::checker {

inline constexpr unsigned line_bytes = 64;

enum class Mode : uint8_t { read, coherent_read, write, atomic };

inline const char* verb_of(Mode mode) {
  return mode == Mode::atomic ? "updates" : mode == Mode::write ? "writes" : "reads";
}

/// One operation of one wave.
struct Stamp {
  static constexpr unsigned site_bits = 21;

  bool writes() const { return mode >= Mode::write; }
  /// `byte` counts from the start of the line.
  unsigned lane_at(unsigned byte) const {
    return lane + (stride != 0 ? std::max(static_cast<int>(byte) - origin, 0) / stride : 0);
  }

  WaveId wave;
  uint32_t time = 0;  ///< in its queue
  uint32_t site : site_bits = 0;
  Mode mode : 2 = Mode::read;
  Queue queue : 3 = vector_queue;
  // In a line, the lanes from `lane` on each add `stride` bytes, from byte `origin`.
  uint32_t lane : 6 = 0;
  int8_t origin = 0;
  uint8_t stride = 0;
  bool announces = false;  ///< a plain store that has the shape of a release
};

struct Record : Stamp {
  uint64_t bytes = 0;
};
static_assert(sizeof(Record) == 24);

using Records = llvm::SmallVector<Record, 1>;

/// Appends, and allocates no more than `most` records until it must.
inline void append(Records& records, const Record& record, size_t most) {
  if (records.size() == records.capacity() && 4 * records.size() >= most) records.reserve(most);
  records.push_back(record);
}

struct Line {
  /// Those that no later one stands for. One with no bytes is a free place.
  Records accesses;
  /// The accesses that may have left a copy in a cache, each with the bytes whose last write that copy may lack.
  Records fills;
};

class GlobalShadow {
 public:
  Line& line_at(uint64_t address) {
    const uint64_t number = address / line_bytes / page_lines;
    Recent& recent = recent_[number % recent_.size()];
    if (recent.page == nullptr || recent.number != number) recent = {number, &pages_[number]};
    return (*recent.page)[address / line_bytes % page_lines];
  }

 private:
  static constexpr unsigned page_lines = 64;
  using Page = std::array<Line, page_lines>;
  struct Recent {
    uint64_t number = 0;
    Page* page = nullptr;
  };

  std::unordered_map<uint64_t, Page> pages_;
  std::array<Recent, 61> recent_{};  ///< a prime, because buffers lie a power of two apart
};

}  // namespace gcnkit::checker
