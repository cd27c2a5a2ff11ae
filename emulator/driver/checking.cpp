// `gcnkit exec --check`: each dispatch runs under the checker. A dispatch comes with no code object, so whose kernel it
// is, and its name, are read from the memory that the program's runtime loaded it into.
#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"
#include "emulator/check/checker.hpp"
#include "emulator/driver/gpu.hpp"

namespace gcnkit::sim {
namespace {

using ImageBytes = std::span<const std::byte>;

/// The record is all zeros if it does not lie in the image.
template <class Record>
Record record_at(ImageBytes image, uint64_t offset) {
  Record record{};
  if (lies_within(offset, sizeof record, image.size())) std::memcpy(&record, &image[offset], sizeof record);
  return record;
}

/// The value of an entry of the dynamic section; 0 if there is none.
uint64_t dynamic_value(ImageBytes object, int64_t tag) {
  const auto header = record_at<Elf64_Ehdr>(object, 0);
  for (unsigned i = 0; i < header.e_phnum; ++i) {
    const auto segment = record_at<Elf64_Phdr>(object, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t at = segment.p_vaddr;; at += sizeof(Elf64_Dyn)) {
      const auto entry = record_at<Elf64_Dyn>(object, at);
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == tag) return entry.d_un.d_val;
    }
  }
  return 0;
}

std::string function_at(ImageBytes object, uint64_t address) {
  const uint64_t symbols = dynamic_value(object, DT_SYMTAB), names = dynamic_value(object, DT_STRTAB);
  // The second word of the hash table counts the symbols.
  const uint64_t count = record_at<std::array<uint32_t, 2>>(object, dynamic_value(object, DT_HASH))[1];
  for (uint64_t i = 0; i < std::min(count, object.size() / sizeof(Elf64_Sym)); ++i) {
    const auto symbol = record_at<Elf64_Sym>(object, symbols + i * sizeof(Elf64_Sym));
    if (symbol.st_value != address || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view name = as_text(object.subspan(std::min(names + symbol.st_name, object.size())));
    return std::string(name.substr(0, name.find('\0')));
  }
  return "";
}

/// ROCr builds its kernels in memory, each behind an amd_kernel_code_t that lacks the version which a compiler gives
/// it.
bool is_rocr_kernel(const lifter::Program& program) {
  constexpr uint64_t header_bytes = 256;
  using HeaderStart = std::array<uint64_t, 3>;  // the versions, and then the offset of the code
  return record_at<HeaderStart>(program.image, program.entry - header_bytes) == HeaderStart{0, 0, header_bytes};
}

/// The kernel's symbol, which is empty if the loader has not kept the code object's headers. A code object's first
/// segment holds its ELF header, and is loaded at the start of a page.
std::string name_of_loaded_kernel(const lifter::Program& program) {
  for (uint64_t page = program.entry / page_size + 1; page-- > 0;) {
    const ImageBytes object = program.image.subspan(std::min(page * page_size, program.image.size()));
    if (as_text(object).starts_with(ELFMAG)) return function_at(object, program.entry - page * page_size);
  }
  return "";
}

/// Whether the kernel is one with which ROCr, HIP or OpenCL copy, fill or prepare memory.
bool is_runtime_kernel(const lifter::Program& program) {
  return is_rocr_kernel(program) || name_of_loaded_kernel(program).starts_with("__amd_rocclr_");
}

/// A shader's author has no say in its waits and alignments, and Mesa's compiler ACO breaks the checker's rules for
/// both on purpose. It reuses the register of a load in flight for the lanes on the other side of a branch, and fetches
/// 16 bits with a scalar load whose address is rounded down.
std::vector<Finding::Kind> allowed_in(const Work& work) {
  std::vector<Finding::Kind> kinds = work.gpu.model.options.allowed;
  if (work.comes_from_mesa) kinds.insert(kinds.end(), {Finding::Kind::missing_waitcnt, Finding::Kind::misaligned});
  return kinds;
}

/// Makes a process that would end with status 0 end with 1. glibc lets a handler call exit(), and then runs the
/// handlers that are left.
void fail_at_exit() {
  on_exit(
      [](int status, void* /*unused*/) {
        if (status == 0) std::exit(1);
      },
      nullptr);
}

/// What a process has to say of all its dispatches.
class CheckOutput {
 public:
  void begin(const SimulationOptions& options) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_launched_, true)) record(options, SimulationOptions::launch_mark);
  }

  void print(const SimulationOptions& options, const lifter::Program& program, const checker::Report& report) {
    if (report.findings.empty() && report.assumptions.empty()) return;
    const std::string kernel = name_of_loaded_kernel(program);
    const std::lock_guard lock(mutex_);
    for (const Finding::Note& note : report.assumptions) {
      if (assumed_.insert(note.message).second) fmt::print(stderr, "{}", limit_.text_of(note));
    }
    if (printed_.empty() && !report.findings.empty()) {
      fail_at_exit();
      record(options, SimulationOptions::finding_mark);
    }
    for (const Finding& finding : report.findings) {
      if (!printed_.emplace(kernel, finding.kind, finding.location.file).second) continue;
      Finding named = finding;
      if (!kernel.empty()) named.notes.push_back({finding.location, fmt::format("the kernel is {}", kernel)});
      fmt::print(stderr, "{}", limit_.text_of(named));
    }
  }

 private:
  static void record(const SimulationOptions& options, char mark) {
    if (!options.check_log.empty()) std::ofstream(options.check_log, std::ios::app) << mark;
  }

  std::mutex mutex_;
  bool has_launched_ = false;
  std::set<std::tuple<std::string, Finding::Kind, std::string>> printed_;
  std::set<std::string> assumed_;
  ReportLimit limit_;
};

}  // namespace

void run_checked(const Work& work, const lifter::Program& program, const std::function<void(cpu::Observer*)>& run) {
  if (is_runtime_kernel(program)) return run(nullptr);
  const SimulationOptions& options = work.gpu.model.options;
  static CheckOutput output;
  output.begin(options);
  checker::Checker checker(options.target);
  try {
    run(&checker);
  } catch (const cpu::Fault& fault) {
    if (fault.cause != cpu::Fault::Cause::stopped) checker.explain(fault);
    output.print(options, program, checker.report(allowed_in(work)));
    throw;
  }
  output.print(options, program, checker.report(allowed_in(work)));
}

}  // namespace gcnkit::sim
