// The public trace(): an observer that prints one wave's instructions and registers.
#include <algorithm>
#include <bit>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/inspect.hpp>

#include "emulator/check/code.hpp"
#include "emulator/check/places.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit {
namespace checker {
namespace {

using Lanes = std::array<uint32_t, wave_size>;

/// Gives one value if the lanes agree, the ends and the step if they count, and otherwise all, with "-" for those not
/// shown.
std::string spell(const Lanes& lanes, uint64_t shown, bool as_reals = false) {
  if (shown == 0) return "(no lanes)";
  const unsigned first = std::countr_zero(shown), last = std::bit_width(shown) - 1;
  const uint32_t step = first == last ? 0 : lanes[first + 1] - lanes[first];
  bool same = true, counts = !as_reals && std::popcount(shown) == static_cast<int>(last - first + 1);
  std::vector<std::string> words;
  for (unsigned lane = 0; lane <= last; ++lane) {
    const bool is_shown = (shown >> lane & 1) != 0;
    same &= !is_shown || lanes[lane] == lanes[first];
    counts &= !is_shown || lanes[lane] == lanes[first] + (lane - first) * step;
    words.push_back(!is_shown  ? "-"
                    : as_reals ? fmt::format("{:#}", std::bit_cast<float>(lanes[lane]))
                               : fmt::format("{:#x}", lanes[lane]));
  }
  if (same) return words[first];
  if (counts && last - first > 2) return fmt::format("[{}, {}, ... {}]", words[first], words[first + 1], words[last]);
  return fmt::format("[{}]", fmt::join(words, ", "));
}

bool is_in_file(const SourceLocation& location, const std::string& file) {
  return location.file == file || location.file.ends_with("/" + file);
}

/// An instruction's own line of a file, and that of the macro call that made it.
std::set<unsigned> lines_in(const Places& places, const CodeSite& site, const std::string& file) {
  std::set<unsigned> lines;
  const SourceLocation own = location_of(places.program, site.instruction.address);
  if (is_in_file(own, file)) lines.insert(own.line);
  const SourceFacts::Call* call = places.call_at(site.instruction.address);
  if (call != nullptr && is_in_file(call->location, file)) lines.insert(call->location.line);
  return lines;
}

class Tracer : public cpu::Observer {
 public:
  Tracer(const TraceOptions& options, const std::function<void(std::string_view)>& write)
      : options_(options), write_(write) {}

  lifter::Watch watch() const override { return lifter::Watch::values; }

  void begin(const cpu::Dispatch& dispatch) override {
    const uint64_t groups = detail::group_counts(dispatch.grid, dispatch.group).volume();
    if (options_.group >= groups || options_.wave >= detail::waves_in(dispatch.group)) {
      throw Error(fmt::format("cannot trace wave {} of workgroup {}: the launch has {} workgroups of {} waves",
                              options_.wave, options_.group, groups, detail::waves_in(dispatch.group)));
    }
    code_.emplace(dispatch.program);
    places_.emplace(code_->program, options_.facts);
    for (const CodeSite& site : code_->sites()) {
      locations_.push_back(location_of(dispatch.program, site.instruction.address));
    }
    for (const SourceLocation& wanted : options_.dump_at) find_dumps(wanted);
  }

  void step(const Position& position) override {
    finish_line();
    follows_ = position.group == options_.group && position.wave == options_.wave;
    exec_ = position.exec;
    // A wave's first step only brings the registers that it starts with.
    if (!follows_ || !std::exchange(started_, true)) return;
    const CodeSite& site = code_->at(position.pc);
    const std::string place = to_string(locations_[site.index]);
    makes_reals_ = site.step.has(Trait::f32_result);
    address_ = site.instruction.address;
    if (const auto line = dumps_.find(site.index); line != dumps_.end()) dump(line->second);
    if (options_.instructions) line_ = fmt::format("{}: {:<56}", place, site.text(*code_->program.processor));
  }

  void value(unsigned number, std::span<const uint32_t, wave_size> lanes) override {
    if (!follows_) return;
    Lanes& held = registers_[number];
    std::ranges::copy(lanes, held.begin());
    if (line_.empty()) return;
    line_ += assignment(number, number < analysis::first_vgpr ? spell(held, 1) : spell(held, exec_, makes_reals_));
  }

  void finish_line() {
    if (line_.empty()) return;
    line_.erase(line_.find_last_not_of(' ') + 1);
    write_(std::exchange(line_, {}));
  }

 private:
  /// The first instruction of each run that the line has become.
  void find_dumps(const SourceLocation& wanted) {
    const std::string file = wanted.file.empty() ? places_->note(code_->program.entry, "").location.file : wanted.file;
    std::vector<std::set<unsigned>> lines_by_site;
    std::set<unsigned> all;
    for (const CodeSite& site : code_->sites()) {
      const auto& lines = lines_by_site.emplace_back(lines_in(*places_, site, file));
      all.insert(lines.begin(), lines.end());
    }
    const auto line = all.lower_bound(wanted.line);
    if (line == all.end() || wanted.line < *all.begin()) {
      throw Error(fmt::format("the kernel has no instruction at line {}", wanted.line));
    }
    for (uint32_t i = 0; i < lines_by_site.size(); ++i) {
      if (!lines_by_site[i].contains(*line) || (i > 0 && lines_by_site[i - 1].contains(*line))) continue;
      dumps_[i] = to_string(SourceLocation{file, *line});
    }
  }

  std::string assignment(unsigned number, const std::string& value) const {
    return fmt::format("  {} = {}", places_->register_at(address_, number), value);
  }

  void dump(const std::string& place) const {
    write_(fmt::format("{}: the registers of workgroup {} wave {}", place, options_.group, options_.wave));
    for (const auto& [number, lanes] : registers_) write_(assignment(number, spell(lanes, ~uint64_t{0})));
  }

  const TraceOptions& options_;
  const std::function<void(std::string_view)>& write_;
  std::optional<KernelCode> code_;
  std::optional<Places> places_;
  std::vector<SourceLocation> locations_;  ///< by site
  std::map<uint32_t, std::string> dumps_;  ///< by site: the line
  std::map<unsigned, Lanes> registers_;
  bool started_ = false;
  bool follows_ = false;
  bool makes_reals_ = false;
  uint64_t address_ = 0;
  uint64_t exec_ = 0;
  std::string line_;
};

}  // namespace
}  // namespace checker

void trace(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
           const TraceOptions& options, const std::function<void(std::string_view)>& write) {
  // An exception cannot pass through the kernel's code, so one from `write` waits for the launch to end.
  std::exception_ptr failure;
  const std::function<void(std::string_view)> guarded = [&](std::string_view line) {
    try {
      if (!failure) write(line);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  checker::Tracer tracer(options, guarded);
  try {
    tracer.launch_and_wait(kernel, launch, arguments);
  } catch (const KernelError&) {
    tracer.finish_line();
    if (!failure) throw;
  }
  tracer.finish_line();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gcnkit
