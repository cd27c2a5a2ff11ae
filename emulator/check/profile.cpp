// The public profile(): an observer that counts executions, bank conflicts and transactions by source line.
#include <bit>
#include <optional>

#include <gcnkit/inspect.hpp>

#include "emulator/check/footprint.hpp"
#include "emulator/check/source_lines.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit {
namespace checker {
namespace {

class Profiler : public cpu::Observer {
 public:
  void begin(const cpu::Dispatch& dispatch) override {
    for (const auto& [location, first] : source_.emplace(code_.emplace(dispatch.program)).lines()) {
      lines.push_back({location, first->text(*dispatch.program.processor)});
    }
  }

  void step(const Position& position) override {
    const CodeSite& site = code_->at(position.pc);
    line_ = &lines[source_->line_of(site)];
    if (!source_->counts(site)) return;
    ++line_->executions;
    line_->active_lanes += std::popcount(position.exec);
  }

  void access(const cpu::Transfer& transfer) override {
    const Processor& processor = *code_->program.processor;
    if (transfer.request.kind.space == emulation::Space::lds) {
      line_->bank_conflicts += bank_conflicts(transfer, lds_banks(processor));
    } else {
      touched_.clear();
      append_lines(transfer, transfer.request.kind.scalar ? short_line_shift : line_shift(processor), touched_);
      line_->transactions += touched_.size();
    }
  }

  std::vector<LineProfile> lines;

 private:
  std::optional<KernelCode> code_;
  std::optional<SourceLines> source_;
  std::vector<uint64_t> touched_;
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
