// The recent past of a launch, as the bytes that each step changed.
//
// A change holds the *other* version of its bytes: the old one while the present lies after it, and the new one once it
// has been undone. So undoing and redoing are the same exchange, and cost no more than recording did.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace gcnkit::debug {

struct Change {
  enum class Of : uint8_t { bookkeeping, memory, a_register };

  std::byte* host;
  uint64_t address;  ///< as the kernel sees it, or the register's number
  uint32_t offset;   ///< of the other version
  uint16_t size;
  Of of;
};

class Journal {
 public:
  /// It keeps about so many bytes, and forgets the oldest steps.
  explicit Journal(size_t room) : room_(room), chunk_room_(room / chunk_count) { chunks_.emplace_back(); }

  /// How many steps lie before the present.
  uint64_t time() const { return time_; }
  uint64_t first_time() const { return chunks_.front().first_time; }
  uint64_t last_time() const { return chunks_.back().last_time(); }

  /// The bytes are about to change. The present must be the last time.
  void save(void* bytes, size_t size, Change::Of of = Change::Of::bookkeeping, uint64_t address = 0) {
    Chunk& chunk = chunks_.back();
    auto* host = static_cast<std::byte*>(bytes);
    chunk.changes.push_back(
        {host, address, static_cast<uint32_t>(chunk.bytes.size()), static_cast<uint16_t>(size), of});
    chunk.bytes.insert(chunk.bytes.end(), host, host + size);
  }
  /// Counts memory that has to be kept for as long as the present step is.
  void hold(size_t bytes) { chunks_.back().held += bytes; }

  void end_step() {
    Chunk& chunk = chunks_.back();
    chunk.ends.push_back(chunk.changes.size());
    crossed_ = {&chunk, chunk.ends.size() - 1};
    ++time_;
    if (chunk.size() < chunk_room_) return;
    size_ += chunk.size();
    Chunk next;
    while (size_ > room_ && chunks_.size() > 2) {
      size_ -= chunks_.front().size();
      next = std::move(chunks_.front());
      chunks_.pop_front();
    }
    next.begin_at(time_);
    chunks_.push_back(std::move(next));
  }

  void undo() {
    find(--time_);
    for (const Change& change : crossed() | std::views::reverse) exchange(change);
  }
  void redo() {
    find(time_++);
    for (const Change& change : crossed()) exchange(change);
  }

  /// The changes of the step that was last made, undone or redone.
  std::span<const Change> crossed() const {
    const auto& [chunk, step] = crossed_;
    if (chunk == nullptr) return {};
    return std::span(chunk->changes).first(chunk->ends[step]).subspan(step == 0 ? 0 : chunk->ends[step - 1]);
  }
  bool was_undone() const { return crossed_.first != nullptr && crossed_.first->first_time + crossed_.second == time_; }
  /// What the bytes of one of those are on the other side of the step.
  std::span<std::byte> other_version(const Change& change) const {
    return std::span(crossed_.first->bytes).subspan(change.offset, change.size);
  }

 private:
  static constexpr size_t chunk_count = 32;

  struct Chunk {
    uint64_t last_time() const { return first_time + ends.size(); }
    size_t size() const { return bytes.size() + changes.size() * sizeof(Change) + held; }
    /// The vectors keep their memory.
    void begin_at(uint64_t time) {
      first_time = time;
      held = 0;
      bytes.clear();
      changes.clear();
      ends.clear();
    }

    uint64_t first_time = 0;
    size_t held = 0;
    std::vector<std::byte> bytes;
    std::vector<Change> changes;
    std::vector<uint32_t> ends;  ///< of each step's changes
  };

  void find(uint64_t step) {
    Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, step, {}, &Chunk::first_time));
    crossed_ = {&chunk, step - chunk.first_time};
  }
  void exchange(const Change& change) const {
    std::swap_ranges(change.host, change.host + change.size, other_version(change).begin());
  }

  const size_t room_, chunk_room_;
  size_t size_ = 0;  ///< of all chunks but the last
  uint64_t time_ = 0;
  std::deque<Chunk> chunks_;
  std::pair<Chunk*, size_t> crossed_{};
};

}  // namespace gcnkit::debug
