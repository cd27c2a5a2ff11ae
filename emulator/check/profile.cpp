// The public profile(): an observer that counts executions, bank conflicts and transactions by source line.
#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include <gcnkit/inspect.hpp>

#include "asm/isa/features.hpp"
#include "emulator/check/places.hpp"
#include "emulator/check/shadow.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit {
namespace checker {
namespace {

constexpr unsigned most_lds_banks = 64;

/// The different pieces of `unit` bytes that some lanes touch.
std::vector<uint64_t> pieces_of(const cpu::Transfer& transfer, uint64_t lanes, unsigned unit) {
  std::vector<uint64_t> pieces;
  for (lanes &= transfer.request.active; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes), bytes = transfer.bytes_in_range(lane);
    const uint64_t address = transfer.address(lane);
    if (bytes == 0) continue;
    for (uint64_t piece = address / unit; piece <= (address + bytes - 1) / unit; ++piece) pieces.push_back(piece);
  }
  std::ranges::sort(pieces);
  pieces.erase(std::unique(pieces.begin(), pieces.end()), pieces.end());
  return pieces;
}

/// LDS serves as many lanes in a cycle as its banks have room for, a dword to a bank. Lanes that want one dword share
/// it.
unsigned bank_conflicts(const cpu::Transfer& transfer, unsigned lds_banks) {
  const unsigned together = lds_banks / std::bit_ceil(transfer.request.kind.dwords());
  unsigned extra = 0;
  for (unsigned first = 0; first < wave_size; first += together) {
    std::array<unsigned, most_lds_banks> demand{};
    const uint64_t lanes = ~uint64_t{0} >> (wave_size - together) << first;
    for (const uint64_t dword : pieces_of(transfer, lanes, sizeof(uint32_t))) ++demand[dword % lds_banks];
    extra += std::max(std::ranges::max(demand), 1U) - 1;
  }
  return extra;
}

/// What the assembler inserts before an instruction does not count as that line's.
bool is_padding(const CodeSite& site) { return site.step.has(Trait::waitcnt, Trait::nop); }

class Profiler : public cpu::Observer {
 public:
  void begin(const cpu::Dispatch& dispatch) override {
    code_.emplace(dispatch.program);
    std::map<std::string, size_t> indices;
    for (const CodeSite& site : code_->sites()) {
      const SourceLocation location = location_of(dispatch.program, site.instruction.address);
      const auto [entry, is_new] = indices.try_emplace(to_string(location), lines.size());
      const size_t index = line_of_site_.emplace_back(entry->second);
      if (is_new) {
        lines.push_back({location, {}});
        has_work_.push_back(false);
      }
      const bool is_first_work = !is_padding(site) && !has_work_[index];
      if (is_first_work) has_work_[index] = true;
      if (is_new || is_first_work) lines[index].instruction = site.text(*dispatch.program.processor);
    }
  }

  void step(const Position& position) override {
    const CodeSite& site = code_->at(position.pc);
    const size_t index = line_of_site_[site.index];
    line_ = &lines[index];
    if (is_padding(site) && has_work_[index]) return;
    ++line_->executions;
    line_->active_lanes += std::popcount(position.exec);
  }

  void access(const cpu::Transfer& transfer) override {
    const Processor& processor = *code_->program.processor;
    if (transfer.request.kind.space == emulation::Space::lds) {
      line_->bank_conflicts += bank_conflicts(transfer, has(processor, Feature::wide_lds) ? most_lds_banks : 32);
    } else {
      const bool is_long = has(processor, Feature::long_cache_lines) && !transfer.request.kind.scalar;
      line_->transactions += pieces_of(transfer, ~uint64_t{0}, is_long ? 2 * line_bytes : line_bytes).size();
    }
  }

  std::vector<LineProfile> lines;

 private:
  std::optional<KernelCode> code_;
  std::vector<size_t> line_of_site_;
  std::vector<bool> has_work_;  ///< by line
  LineProfile* line_ = nullptr;
};

}  // namespace
}  // namespace checker

std::vector<LineProfile> profile(const Kernel& kernel, const LaunchOptions& launch,
                                 std::span<const Argument> arguments) {
  checker::Profiler profiler;
  profiler.launch_and_wait(kernel, launch, arguments);
  std::erase_if(profiler.lines, [](const LineProfile& line) { return line.executions == 0; });
  return std::move(profiler.lines);
}

}  // namespace gcnkit
