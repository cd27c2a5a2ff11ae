// Shadow memory: what is remembered of the accesses to each byte, so that a later one can be compared with them.
//
// Two accesses race if they share a byte, one of them writes, and the clocks (clock.hpp) put neither before the other.
// The launch runs on one thread, so of any two, one comes second, and finds the other in the shadow. Whether they are
// ordered does not depend on which that is, so a race is found even in a run that gives the right answer.
//
// ThreadSanitizer keeps a few cells for each word. A wave mostly touches whole cache lines, though, so here each line
// has one short list of records. A record is a Stamp, with a bit for each of the 64 bytes that it touched, and with
// enough to work out which lane touched which. One record thus stands for up to 64 lanes, and a comparison of two masks
// for up to 64 comparisons of bytes.
//
// A new access takes its bytes away from an earlier record if it is ordered after that, and conflicts with all that it
// did: a write stands for any access, and a read for a read. That loses no race. Order is transitive, so whatever is
// unordered with the earlier access is also unordered with the new one, and races with it instead. In race-free code a
// list therefore holds little but the last write and the reads since then.
//
// Unordered reads can pile up, so the lists are bounded, and take at most 15 times the line unless it is full of flags.
// races.cpp chooses what to forget. Every record is of a real access, so forgetting can hide a race but cannot invent
// one.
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
  MemoryQueue queue : 3 = vector_queue;
  // In a line, the lanes from `lane` on each add `stride` bytes, from byte `origin`.
  uint32_t lane : 6 = 0;
  int8_t origin = 0;
  uint8_t stride = 0;
  bool announces : 1 = false;        ///< a plain store that has the shape of a release
  bool is_atomic_store : 1 = false;  ///< Its scope bits and its shape mark it as a signal, and not as data.
  bool is_observed : 1 = false;      ///< It is a store that a wave has read as a signal, so it has finished.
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

struct ShadowLine {
  /// The accesses that no later one stands for. One with no bytes is a free place.
  Records accesses;
  /// The accesses that may have left a copy in a cache, each with the bytes whose last write that copy may lack.
  Records fills;
};

class GlobalShadow {
 public:
  ShadowLine& line_at(uint64_t address) {
    const uint64_t number = address / line_bytes / page_lines;
    Recent& recent = recent_[number % recent_.size()];
    if (recent.page == nullptr || recent.number != number) recent = {number, &pages_[number]};
    return (*recent.page)[address / line_bytes % page_lines];
  }

 private:
  static constexpr unsigned page_lines = 64;
  using Page = std::array<ShadowLine, page_lines>;
  struct Recent {
    uint64_t number = 0;
    Page* page = nullptr;
  };

  std::unordered_map<uint64_t, Page> pages_;
  std::array<Recent, 61> recent_{};  ///< a prime, because buffers lie a power of two apart
};

}  // namespace gcnkit::checker
