#include "emulator/debug/timeline.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "asm/analysis/loops.hpp"
#include "emulator/cpu/worker.hpp"

namespace gcnkit::debug {
namespace {

/// The interpreter gets the first to show its pace, and goes on if the rest of the way would take at most the second.
constexpr Seconds trial_time{0.5}, bearable_time{2};

auto time_after(Seconds delay) {
  using Clock = std::chrono::steady_clock;
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min<Seconds>(delay, std::chrono::years(100)));
}

}  // namespace

Timeline::Timeline(const SourceMap& source, const Kernel& kernel, LaunchOptions launch,
                   std::span<const Argument> arguments, const DebugOptions& options)
    : schedule(options.schedule ? checker::Schedule::random(*options.schedule) : checker::Schedule()),
      allowed(options.allowed),
      source_(source),
      buffers_(arrays_of(source, arguments, options.shapes)),
      checkers_buffers_(checker::buffers_of(kernel.info(), arguments)),
      journal_bytes_(options.history_bytes),
      timeout_(std::exchange(launch.timeout, std::nullopt)),
      thread_([this, kernel, launch, arguments] { launch_and_wait(kernel, launch, arguments); }) {
  thread_.resume();
  try {
    restart();
  } catch (...) {
    thread_.resume();
    throw;
  }
}

Timeline::~Timeline() {
  try {
    abandon();
    thread_.resume();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only LaunchOptions::on_print is left to fail
  }
}

bool Timeline::runs(cpu::Engine::Compiled& kernel, const cpu::Dispatch& dispatch, const detail::Stop& /*stop*/) {
  kernel_ = &kernel;
  first_gws_ = *dispatch.gws;
  part_ = dispatch;
  part_.memory = &memory_.emplace(*dispatch.memory);
  for (thread_.yield(); task_; thread_.yield()) {
    try {
      task_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    task_ = nullptr;
  }
  return true;
}

void Timeline::run_observed() {
  detail::Stop stop;
  stop.follow(&abandons_);
  cpu::Dispatcher dispatcher(*kernel_, part_, stop, 1);
  worker_ = std::make_unique<cpu::Worker>();
  worker_->work(dispatcher, 0);
  if (abandons_) return;
  try {
    dispatcher.throw_if_failed();
  } catch (const cpu::Fault& fault) {
    fault_ = fault;
  }
  conclude();
}

/// A fault's findings belong to its instruction, and those of a deadlock to the end.
void Timeline::conclude() {
  has_ended_ = true;
  machine_->finish();
  halt_ = Halt::end;
  if (!checker_) return;
  const bool is_deadlock = fault_ && fault_->cause == cpu::Fault::Cause::deadlock;
  finding_lies_behind_ = note_findings(time() - 1, checker_->take_findings()) && (!fault_ || is_deadlock);
  if (is_deadlock) checker_->explain(*fault_);
  // Some findings take the whole launch to make.
  std::set<Finding::Kind> seen;
  for (const auto& [time, findings] : findings_) {
    for (const Finding& finding : findings) seen.insert(finding.kind);
  }
  std::vector<Finding> late = fault_ && !is_deadlock ? std::vector<Finding>() : checker_->report({}).findings;
  std::erase_if(late, [&](const Finding& finding) { return seen.contains(finding.kind); });
  if (!late.empty()) findings_[time()] = std::move(late);
}

/// Returns whether they are a reason to stop. A run that is repeated has stopped for them already.
bool Timeline::note_findings(uint64_t time, std::vector<Finding> findings) {
  if (findings.empty()) return false;
  const bool matters =
      std::ranges::any_of(findings, [&](const Finding& each) { return std::ranges::count(allowed, each.kind) == 0; });
  return findings_.try_emplace(time, std::move(findings)).second && matters && heeds_findings_;
}

/// An exception cannot pass through the kernel's code, so it ends the run and is thrown afterwards.
void Timeline::observe(const auto& event) {
  if (abandons_.load(std::memory_order_relaxed)) return;
  try {
    event();
  } catch (...) {
    failure_ = std::current_exception();
    abandons_ = true;
  }
}

// A wave that loses its turn lets the scheduler see that the run is abandoned.
unsigned Timeline::delay(const Position& next) {
  if (abandons_.load(std::memory_order_relaxed)) return 1;
  return machine_->is_launch_of_wave(next) ? 0 : order_.delay(next, source_.code);
}

// What is wrong with an instruction is known only once it has run, so time then goes back a step.
void Timeline::step(const Position& position) {
  bool is_instruction = false;
  observe([&] {
    is_instruction = machine_->step(position);
    if (!is_instruction) return;
    finding_lies_behind_ = checker_ && note_findings(time() - 1, checker_->take_findings());
    halt_ = finding_lies_behind_ ? Halt::finding : arrive();
    if (halt_) thread_.yield();
  });
  if (is_instruction && checker_) observe([&] { checker_->step(position); });
}

void Timeline::access(const cpu::Transfer& transfer) {
  observe([&] {
    machine_->access(transfer);
    if (checker_) checker_->access(transfer);
  });
}

void Timeline::gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) {
  observe([&] {
    machine_->gws(resource);
    if (checker_) checker_->gws(operation, resource, value);
  });
}

// The host's clock would make each run differ.
std::optional<uint64_t> Timeline::clock() const {
  constexpr uint64_t nanoseconds_a_step = 10;
  return time() * nanoseconds_a_step;
}

void Timeline::remark(lifter::Remark remark, uint64_t lanes, uint64_t address) {
  if (checker_) observe([&] { checker_->remark(remark, lanes, address); });
}

void Timeline::value(unsigned number, std::span<const uint32_t, wave_size> lanes) {
  observe([&] { machine_->value(number, lanes); });
}

void Timeline::start(std::function<void()> task) {
  abandons_ = false;
  task_ = std::move(task);
  resume();
}

void Timeline::resume() {
  thread_.resume([&] {
    const bool pauses = pause_due().has_value();
    if (skips_until_ && (pauses || Clock::now() > *skips_until_)) abandons_ = true;
  });
  if (!failure_) return;
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  skips_until_.reset();
  rewind();
  std::rethrow_exception(failure);
}

void Timeline::abandon() {
  abandons_ = true;
  if (task_) thread_.resume();
}

/// Goes to time 0, before the first observed workgroup.
void Timeline::rewind() {
  abandon();
  memory_->restore_to_mark();
  *part_.gws = first_gws_;
  order_ = first_order_;
  fault_.reset();
  has_ended_ = false;
  machine_.emplace(source_, part_, buffers_, &journal_.emplace(journal_bytes_));
  checker_.reset();
  if (!is_checked_) return;
  checker_.emplace(source_.code.program.object->target(), source_.places.facts, checkers_buffers_, order_).begin(part_);
}

void Timeline::restart() {
  abandon();
  memory_->restore_original();
  part_.first_group = 0;
  first_order_ = schedule;
  is_checked_ = checks;
  findings_.clear();
  rewind();
}

void Timeline::begin_command() {
  interrupted_ = is_overdue_ = false;
  if (timeout_) deadline_ = time_after(*timeout_);
}

std::vector<Finding> Timeline::findings() const {
  const auto here = findings_.find(time());
  if (here == findings_.end()) return {};
  std::vector<Finding> findings = here->second;
  std::erase_if(findings, [&](const Finding& finding) { return std::ranges::count(allowed, finding.kind) != 0; });
  return findings;
}

std::optional<Timeline::Halt> Timeline::pause_wanted() const {
  if (interrupted_.load(std::memory_order_relaxed)) return Halt::interrupt;
  if (is_overdue_.load(std::memory_order_relaxed)) return Halt::timeout;
  return std::nullopt;
}

std::optional<Timeline::Halt> Timeline::pause_due() {
  if (deadline_ && Clock::now() > *deadline_) is_overdue_ = true;
  return pause_wanted();
}

std::optional<Timeline::Halt> Timeline::arrive() const {
  if (machine_->current() == nullptr) return std::nullopt;
  const bool holds = (*test_)();
  if (heeds_findings_ && !findings_.empty() && !findings().empty()) return Halt::finding;
  return holds ? Halt::test : pause_wanted();
}

Timeline::Halt Timeline::advance(const Test& test, bool heeds_findings) {
  test_ = &test;
  heeds_findings_ = heeds_findings;
  while (time() < journal_->last_time()) {
    journal_->redo();
    if (const auto halt = arrive()) return *halt;
  }
  if (!has_ended_) {
    task_ ? resume() : start([this] { run_observed(); });
    if (finding_lies_behind_) {
      journal_->undo();
      return Halt::finding;
    }
    if (!has_ended_) return *halt_;
  }
  // The place to look at a fault is before its instruction has changed anything.
  if (fault_ && fault_->cause != cpu::Fault::Cause::deadlock && time() > 1) journal_->undo();
  return Halt::end;
}

Timeline::Halt Timeline::seek(uint64_t target) {
  if (target < journal_->first_time()) rewind();
  while (time() > target) journal_->undo();
  return time() == target ? Halt::test : advance([&] { return time() == target; }, false);
}

Timeline::Halt Timeline::backward(const Test& test) {
  const auto was_cut_short = [](Halt halt) { return halt == Halt::interrupt || halt == Halt::timeout; };
  while (true) {
    test_ = &test;
    heeds_findings_ = true;
    while (time() > std::max<uint64_t>(journal_->first_time(), 1)) {
      journal_->undo();
      if (const auto halt = arrive()) return *halt;
    }
    const uint64_t searched_to = time();
    if (searched_to <= 1) return Halt::start;

    const auto later_findings = findings_.lower_bound(searched_to);
    uint64_t last_hit = later_findings != findings_.begin() ? std::prev(later_findings)->first : 0;
    rewind();
    const Halt scanned = advance(
        [&] {
          if (time() > last_hit && test()) last_hit = time();
          return time() == searched_to;
        },
        false);
    if (was_cut_short(scanned)) return scanned;
    if (const Halt sought = seek(std::min(last_hit + 1, time())); was_cut_short(sought)) return sought;
  }
}

/// The workgroups of these kernels would wait for the later ones.
bool Timeline::can_skip() const {
  if (skipping == Skipping::off || skip_has_failed_ || source_.kernel().cooperative) return false;
  return std::ranges::count(source_.code.sites(), checker::gws_queue, &CodeSite::queue) == 0;
}

/// Returns nothing if the way is to go on from the present time, whether that has changed or not.
///
/// A workgroup that polls may wait for a later one, in a loop that is no provable deadlock. So such a kernel gets only
/// the time that the interpreter would take.
std::optional<Timeline::Halt> Timeline::skip_to(uint32_t group, Seconds interpreters_time) {
  const bool polls = kernel_->communicates && !analysis::watching_reads(source_.code.flow()).empty();
  const uint64_t left_at = time();
  rewind();
  bool has_skipped = false;
  skips_until_ = time_after(polls ? interpreters_time : Seconds::max());
  start([&] {
    cpu::Dispatch skipped = part_;
    skipped.end_group = group;
    skipped.observer = nullptr;
    detail::Stop stop;
    stop.follow(&abandons_);
    try {
      cpu::Engine engine(0);
      engine.run(*engine.compile(skipped), skipped, stop);
      has_skipped = true;
    } catch (const Error&) {
      // The interpreter will come to the same fault, and can show it. It also runs the workgroups that were awaited.
      skip_has_failed_ = !pause_wanted();
    }
  });
  skips_until_.reset();
  if (has_skipped) {
    memory_->mark();
    part_.first_group = group;
    findings_.clear();
  }
  rewind();
  if (has_skipped) return std::nullopt;
  const std::optional<Halt> halt = pause_wanted();
  begin_command();
  seek(std::max<uint64_t>(left_at, halt ? 1 : 0));
  return halt;
}

Timeline::Halt Timeline::forward(const Test& test, const std::function<uint32_t(uint32_t)>& next_group) {
  // Later workgroups may take longer than the first, so the pace is judged again after each trial.
  for (bool judges = next_group && !has_ended_; judges && can_skip();) {
    const uint32_t begun_before = machine_->groups_begun();
    if (skipping == Skipping::automatic) {
      const auto deadline = deadline_;
      deadline_ = std::min(deadline.value_or(Clock::time_point::max()), time_after(trial_time));
      const Halt halt = advance(test, true);
      const bool was_trial = std::exchange(deadline_, deadline) != deadline;
      if (halt != Halt::timeout || !was_trial) return halt;
      is_overdue_ = false;
    }
    const std::vector<const Group*> resident = machine_->resident_groups();
    const uint32_t begun = machine_->groups_begun(),
                   wanted = next_group(resident.empty() ? first_group() : resident[0]->number);
    const Seconds rest = skipping == Skipping::on ? Seconds::max()
                                                  : trial_time * (static_cast<double>(wanted) - begun + 1) /
                                                        std::max(begun - begun_before, 1U);
    if (wanted != none && wanted >= begun && wanted > first_group() && rest > bearable_time) {
      if (const auto halt = skip_to(wanted, rest)) return *halt;
    }
    judges = skipping == Skipping::automatic && wanted != none;
  }
  return advance(test, true);
}

}  // namespace gcnkit::debug
