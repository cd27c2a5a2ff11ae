// The public trace(): an observer that prints one wave's instructions and registers, with the debugger's means.
#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include <gcnkit/inspect.hpp>

#include "emulator/debug/breakpoints.hpp"
#include "emulator/debug/views.hpp"

namespace gcnkit {
namespace debug {
namespace {

class Tracer : public cpu::Observer {
 public:
  Tracer(const Kernel& kernel, std::span<const Argument> arguments, const TraceOptions& options,
         const std::function<void(std::string_view)>& write)
      : options_(options),
        write_(write),
        source_(kernel.code_object(), kernel.info(), options.facts),
        buffers_(arrays_of(source_, arguments, options.shapes)),
        style_{Format::parse(StringRef(options.format).ltrim('/'), source_.processor()), {}, options.most_elements},
        lanes_(options.lanes.empty() ? 0 : parse_lanes(options.lanes)) {
    if (style_.format.letter == 'i' || style_.format.letter == 'm') {
      refuse("'{}' is no format for every register", options.format);
    }
    for (const std::string& text : options.prints) prints_.push_back(Printout::parse(text, source_.processor()));
  }

  lifter::Watch watch() const override { return lifter::Watch::values; }

  void begin(const cpu::Dispatch& dispatch) override {
    const uint64_t groups = detail::group_counts(dispatch.grid, dispatch.group).volume();
    if (options_.group >= groups || options_.wave >= detail::waves_in(dispatch.group)) {
      refuse("cannot trace wave {} of workgroup {}: the launch has {} workgroups of {} waves", options_.wave,
             options_.group, groups, detail::waves_in(dispatch.group));
    }
    machine_.emplace(source_, dispatch, buffers_, nullptr);
    traced_.group = options_.group;
    traced_.wave = options_.wave;
    traced_.set_condition(options_.condition);
    for (const SourceLocation& line : options_.dump_at) {
      add_dump(line.file.empty() ? std::to_string(line.line) : checker::to_string(line));
    }
    for (const std::string& text : options_.dump_when) add_dump(text);
  }

  void step(const Position& position) override {
    guard([&] {
      finish_instruction();
      follows_ = options_.instructions && position.group == options_.group;
      follows_ |= std::ranges::any_of(
          dumps_, [&](const Dump& dump) { return dump.filter.group.value_or(position.group) == position.group; });
      if (!follows_ || !machine_->step(position)) return;
      const Wave& wave = *machine_->current();
      const Scope scope{.machine = *machine_, .site = wave.now.site, .wave = &wave, .lanes = lanes_};
      for (const Dump& dump : dumps_) {
        const auto spot = dump.spots.find(scope.site);
        if (spot == dump.spots.end()) continue;
        if (const Scope there = scope.seen_from(spot->second); dump.filter.admits(there)) write_dump(there);
      }
      if (options_.instructions && is_traced(scope)) open_.emplace(OpenInstruction{&wave, scope.site, position.exec});
    });
  }

  void access(const cpu::Transfer& transfer) override {
    if (follows_) guard([&] { machine_->access(transfer); });
  }

  void value(unsigned number, std::span<const uint32_t, wave_size> lanes) override {
    if (!follows_) return;
    guard([&] {
      if (machine_->value(number, lanes) && open_) open_->written.push_back(number);
    });
  }

  /// Throws what went wrong meanwhile.
  void finish() {
    guard([&] { finish_instruction(); });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Dump {
    Spots spots;
    Filter filter;
  };
  struct OpenInstruction {
    const Wave* wave;
    uint32_t site;
    uint64_t exec;
    std::vector<unsigned> written{};
  };

  /// An exception cannot pass through the kernel's code, so it waits for the launch to end.
  void guard(const auto& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void add_dump(StringRef text) {
    Filter filter = Filter::take(text, *machine_);
    if (!filter.group && !filter.wave) filter.wave = options_.wave;
    if (!filter.group) filter.group = options_.group;
    const Spots spots = find_spots(text, {*machine_}, nullptr);
    check_names(filter, *machine_, spots);
    const Scope first{.machine = *machine_, .site = spots.begin()->first, .level = spots.begin()->second};
    for (const Printout& print : prints_) check_names(print.expression, first);
    dumps_.push_back({spots, std::move(filter)});
  }

  /// The condition is asked at every instruction, so at most of them some name in it may mean nothing.
  bool is_traced(const Scope& scope) {
    try {
      const bool admits = traced_.admits(scope);
      condition_has_worked_ |= traced_.chooses(*scope.wave);
      return admits;
    } catch (const Error&) {
      const bool ends = source_.site(scope.site).role == CodeSite::Role::end;
      if (ends && !condition_has_worked_) throw;
      return false;
    }
  }

  void write_lines(StringRef text) const {
    for (text = text.rtrim('\n'); !text.empty(); text = text.split('\n').second) write_(text.split('\n').first.rtrim());
  }

  void write_dump(const Scope& scope) const {
    std::string text =
        fmt::format("{}: {} {}\n", checker::to_string(source_.statement_at(scope.site, scope.level).location),
                    prints_.empty() ? "the registers of" : "in", machine_->name_of(*scope.wave));
    if (prints_.empty()) text += registers_text(scope, style_, false);
    for (const Printout& print : prints_) {
      const Value value = formatted(evaluate(print.expression, scope), print.format, scope);
      text +=
          "  " + assignment(print.text, text_of(value, scope, {print.format.letter}, options_.most_elements)) + "\n";
    }
    write_lines(text);
  }

  void finish_instruction() {
    if (!open_) return;
    const OpenInstruction done = *std::exchange(open_, std::nullopt);
    const CodeSite& site = source_.site(done.site);
    const Scope scope{.machine = *machine_, .site = done.site, .wave = done.wave, .lanes = lanes_};
    RegisterStyle how = style_;
    how.style = {.active = site.step.is(analysis::is::matrix) ? all_lanes : done.exec, .wraps = false};
    std::vector<std::string> results;
    size_t vectors = 0;
    for (analysis::Range shown; const unsigned number : done.written) {
      if (shown.overlaps(analysis::range(number))) continue;
      const Registers registers = whole_value_at(scope, number, how.format);
      results.push_back(register_text(scope, registers, how));
      vectors += registers.are_vectors() ? 1 : 0;
      shown = analysis::range(number, registers.count);
    }
    const std::string place = checker::to_string(checker::location_of(source_.code.program, site.instruction.address));
    const bool fits_one_line = vectors <= 1 && !site.step.is(analysis::is::matrix);
    std::string text = fmt::format("{}: {:<56}", place, site.text(source_.processor()));
    for (const std::string& result : results) text += (fits_one_line ? "  " : "\n  ") + result;
    write_lines(text);
  }

  const TraceOptions& options_;
  const std::function<void(std::string_view)>& write_;
  const SourceMap source_;
  const std::vector<NamedArray> buffers_;
  const RegisterStyle style_;
  const uint64_t lanes_;
  std::vector<Printout> prints_;
  std::optional<Machine> machine_;
  Filter traced_;
  std::vector<Dump> dumps_;
  std::optional<OpenInstruction> open_;
  bool follows_ = false;  ///< the workgroup that is running
  bool condition_has_worked_ = false;
  std::exception_ptr failure_;
};

}  // namespace
}  // namespace debug

void trace(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
           const TraceOptions& options, const std::function<void(std::string_view)>& write) {
  debug::Tracer tracer(kernel, arguments, options, write);
  try {
    tracer.launch_and_wait(kernel, launch, arguments);
  } catch (const KernelError&) {
    tracer.finish();
    throw;
  }
  tracer.finish();
}

}  // namespace gcnkit
