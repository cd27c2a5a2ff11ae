// Takes an access apart: into runs of lanes at even distances, and those into their parts in each cache line.
#pragma once

#include <algorithm>
#include <bit>

#include "emulator/check/shadow.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

/// Consecutive lanes whose bytes are the same, or else ascend by less than a line.
struct LaneRun {
  uint64_t extent() const { return (count - 1) * stride + bytes; }
  LaneRun only(unsigned index) const { return {lane + index, 1, address + index * stride, 0, bytes}; }

  unsigned lane = 0;
  unsigned count = 1;
  uint64_t address = 0;
  unsigned stride = 0;
  unsigned bytes = 0;  ///< a lane
};

/// The first lane before `end` that breaks the stride, or else `end`.
template <class Offset>
unsigned end_of_run(const cpu::Transfer& transfer, unsigned first, unsigned end, uint64_t stride) {
  uint64_t expected = transfer.offset(first) + stride;
#pragma GCC unroll 8
  for (unsigned lane = first + 1; lane < end; ++lane, expected += stride) {
    if (cpu::offset_of<Offset>(transfer.context, lane) != expected) return lane;
  }
  return end;
}

/// Returns whether each lane's address lies above those of the lanes before it.
template <class Visit>
bool for_each_run(const cpu::Transfer& transfer, Visit visit) {
  const unsigned bytes = transfer.request.kind.bytes;
  bool ascends = true;
  uint64_t lowest = 0;
  for (uint64_t lanes = transfer.request.active; lanes != 0;) {
    const unsigned first = std::countr_zero(lanes), end = first + std::countr_one(lanes >> first);
    const uint64_t stride = first + 1 < end ? transfer.offset(first + 1) - transfer.offset(first) : 0;
    const bool even = stride < line_bytes && (stride & ~transfer.alignment) == 0;
    const unsigned next = !even                        ? first + 1
                          : transfer.request.kind.wide ? end_of_run<uint64_t>(transfer, first, end, stride)
                                                       : end_of_run<uint32_t>(transfer, first, end, stride);
    const LaneRun run{first, next - first, transfer.address(first),
                      next - first > 1 ? static_cast<unsigned>(stride) : 0, bytes};
    visit(run);
    ascends &= run.address >= lowest && (run.count == 1 || run.stride != 0);
    lowest = run.only(run.count - 1).address + 1;
    lanes = next < wave_size ? lanes >> next << next : 0;
  }
  return ascends;
}

/// The bits of a line's bytes from `first` up to `end`, which must overlap the line.
inline uint64_t byte_mask(int first, int end) {
  return ~uint64_t{0} << std::max(first, 0) & ~uint64_t{0} >> std::max(static_cast<int>(line_bytes) - end, 0);
}

/// Calls `visit(the line's address, the record for that line)`.
template <class Visit>
void for_each_line(const LaneRun& run, const Stamp& stamp, Visit visit) {
  const int stride = run.stride, bytes = run.bytes, line_end = line_bytes;
  Record record{stamp};
  record.stride = stride;
  uint64_t line = run.address / line_bytes * line_bytes;
  // These count from the start of the line.
  int start = run.address - line, end = start + run.extent();
  for (unsigned lane = run.lane; end > 0; line += line_bytes, start -= line_end, end -= line_end) {
    if (start + bytes <= 0) {
      const int passed = (stride - bytes - start) / stride;
      lane += passed;
      start += passed * stride;
    }
    record.lane = lane;
    record.origin = start + std::max(bytes - stride, 0);
    record.bytes = byte_mask(start, stride > bytes ? start + bytes : end);
    for (int at = start + stride; stride > bytes && at < std::min(end, line_end); at += stride) {
      record.bytes |= byte_mask(at, at + bytes);
    }
    visit(line, record);
  }
}

}  // namespace gcnkit::checker
