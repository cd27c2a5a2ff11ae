// LLVM is the oracle: its passes for hazards and for waits must find nothing to add to what the short form has
// inserted.
#include <filesystem>
#include <fstream>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gcnkit/assemble.hpp>

#include "asm/isa/counters.hpp"
#include "asm/isa/decode.hpp"
#include "tests/asm/analysis/random_code.hpp"

namespace gcnkit::test {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view vccz_repair = "$vcc = S_MOV_B64 $vcc";

std::string source_of(const std::vector<RandomKernel>& kernels) {
  std::string source;
  for (size_t number = 0; number < kernels.size(); ++number) {
    source += fmt::format(".kernel k{}\n.group 64\n.scope\n.translations off\n", number);
    for (size_t index = 0; index < kernels[number].size(); ++index) {
      source += fmt::format("b{}:\n", index);
      for (const RandomInstruction& instruction : kernels[number][index]) source += instruction.text + '\n';
    }
    source += ".end_scope\n.end_kernel\n";
  }
  return source;
}

/// Empty unless it is of a kind that the assembler inserts.
std::string insertable_ir(const isa::Instruction& instruction) {
  const std::string_view name = instruction.name();
  const isa::Operand& source = instruction.src[0];
  if (name == "s_nop") return fmt::format("S_NOP {}", instruction.simm16);
  if (name == "s_waitcnt") return fmt::format("S_WAITCNT {}", instruction.simm16);
  if (name == "s_dcache_wb") return "S_DCACHE_WB";
  if (name == "s_mov_b64" && source.index == isa::reg::vcc) return std::string(vccz_repair);
  if (name != "s_mov_b32" || instruction.dst.index != isa::reg::m0) return "";
  return source.kind == isa::Operand::Kind::sgpr ? fmt::format("$m0 = S_MOV_B32 $sgpr{}", source.index)
                                                 : fmt::format("$m0 = S_MOV_B32 {}", int32_t(source.bits));
}

/// The kernel as it was assembled, in machine IR.
Lines assembled_ir(const RandomKernel& kernel, const CodeObject& object, uint64_t address) {
  const auto next = [&] {
    const auto instruction = isa::decode(*object.target().processor, object.image().subspan(address), address).value();
    address = instruction.next_address();
    return instruction;
  };
  Lines lines;
  for (size_t index = 0; index < kernel.size(); ++index) {
    lines.push_back(fmt::format("bb.{}:", index));
    for (const RandomInstruction& written : kernel[index]) {
      if (written.machine_ir.empty()) continue;
      for (std::string ir; !(ir = insertable_ir(next())).empty();) lines.push_back(ir);
      lines.push_back(written.machine_ir);
    }
  }
  return lines;
}

std::vector<Lines> assembled_kernels(const Target& target, unsigned count) {
  std::mt19937 random(target.processor->elf_machine);
  std::vector<RandomKernel> kernels;
  while (kernels.size() < count) kernels.push_back(random_kernel(*target.processor, random));
  const CodeObject object = assemble(source_of(kernels), {.target = target});
  std::vector<Lines> all;
  for (const RandomKernel& kernel : kernels) {
    all.push_back(assembled_ir(kernel, object, object.kernel(fmt::format("k{}", all.size())).entry_address));
  }
  return all;
}

void run_llc(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), GCNKIT_LLC);
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& each) { return each.data(); });
  pid_t child = 0;
  int status = -1;
  ASSERT_EQ(posix_spawn(&child, GCNKIT_LLC, nullptr, nullptr, pointers.data(), environ), 0);
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

/// The hazards go first, since the other pass merges neighbouring waits, which are wait states.
std::vector<Lines> after_llvm(const Target& target, const std::vector<Lines>& functions) {
  const std::string path = fmt::format("{}oracle{}.mir", testing::TempDir(), getpid());
  std::ofstream file(path);
  for (size_t i = 0; i < functions.size(); ++i) {
    file << fmt::format("---\nname: k{}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  {}\n...\n", i,
                        fmt::join(functions[i], "\n  "));
  }
  file.close();
  run_llc({"-mtriple=amdgcn-amd-amdhsa", fmt::format("-mcpu={}", target.processor->name),
           target.xnack == Target::Feature::off ? "-mattr=-xnack" : "-mattr=",
           "-run-pass=post-RA-hazard-rec,si-insert-waitcnts", "-simplify-mir", path, "-o", path + ".out"});
  std::vector<Lines> results;
  std::ifstream output(path + ".out");
  bool is_in_body = false;
  for (std::string line; std::getline(output, line);) {
    line.erase(0, line.find_first_not_of(' '));
    is_in_body &= line != "...";
    if (is_in_body && !line.empty() && !line.starts_with("successors:")) results.back().push_back(line);
    if (line.starts_with("body:")) results.emplace_back();
    is_in_body |= line.starts_with("body:");
  }
  std::filesystem::remove(path);
  std::filesystem::remove(path + ".out");
  return results;
}

/// What stands before an instruction or a label.
struct Padding {
  size_t line = 0;
  isa::Counts counts{};
  unsigned wait_states = 0, vccz_repairs = 0;
};

std::vector<Padding> paddings_of(const Processor& processor, const Lines& lines) {
  std::vector<Padding> all{{.counts = isa::no_wait(processor)}};
  for (size_t i = 0; i < lines.size(); ++i) {
    Padding& padding = all.back();
    const auto operand = [&] { return std::stoi(lines[i].substr(lines[i].find(' '))); };
    if (lines[i].starts_with("S_NOP")) {
      padding.wait_states += operand() + 1;
    } else if (lines[i].starts_with("S_WAITCNT")) {
      std::ranges::transform(padding.counts, isa::counts_of(processor, operand()), padding.counts.begin(),
                             std::ranges::min);
    } else if (lines[i] == vccz_repair) {
      ++padding.vccz_repairs;
    } else {
      padding.line = i;
      all.push_back({.counts = isa::no_wait(processor)});
    }
  }
  return all;
}

/// An exception: LLVM distrusts VCCZ at the start of every block, whatever came before.
bool vcc_is_older_than_block(const Lines& lines, size_t branch) {
  for (size_t i = branch; !lines[--i].starts_with("bb.");) {
    if (lines[i].starts_with("$vcc") || lines[i].find("def $vcc") != std::string::npos) return false;
  }
  return true;
}

/// An exception: where paths meet from gfx90a on, LLVM takes the distance to a write from one of them, and the kind of
/// matrix instruction from whichever it looked at last.
bool mixes_paths(const Processor& processor, const Lines& lines, size_t at) {
  const auto is_label = [](const std::string& line) { return line.starts_with("bb.") && line != "bb.0:"; };
  const auto is_double_matrix = [](const std::string& line) { return line.find("V_MFMA_F64") != std::string::npos; };
  // From gfx942 on, shapes that take different times share their registers here, so other instructions are affected
  // too.
  std::set<std::string> shapes;
  for (const std::string& line : lines) {
    if (const size_t name = line.find("MFMA"); name < line.size()) {
      shapes.insert(line.substr(name, line.find(' ', name) - name));
    }
  }
  const bool has_rivals = has(processor, Feature::matrix_double_rate) && shapes.size() > 1;
  const size_t reach = has_rivals || lines[at].find("MFMA") != std::string::npos ? 19
                       : std::ranges::any_of(lines, is_double_matrix)            ? 1
                                                                                 : 0;
  return processor.unified_vgprs && std::any_of(&lines[at - std::min(at, reach)], &lines[at], is_label);
}

/// The first place in each function where LLVM adds something.
Lines shortfalls(const Target& target, const std::vector<Lines>& functions) {
  const std::vector<Lines> results = after_llvm(target, functions);
  Lines found;
  for (size_t number = 0; number < functions.size(); ++number) {
    const Lines& lines = functions[number];
    const auto ours = paddings_of(*target.processor, lines),
               theirs = paddings_of(*target.processor, results.at(number));
    if (ours.size() != theirs.size()) {
      return {fmt::format("LLVM added an instruction to\n{}", fmt::join(results[number], "\n"))};
    }
    for (size_t i = 0; i < ours.size(); ++i) {
      const Padding &has = ours[i], &needs = theirs.at(i);
      const bool is_enough =
          std::ranges::equal(has.counts, needs.counts, std::less_equal()) &&
          (has.wait_states >= needs.wait_states || mixes_paths(*target.processor, lines, has.line)) &&
          (has.vccz_repairs >= needs.vccz_repairs || vcc_is_older_than_block(lines, has.line));
      if (is_enough) continue;
      found.push_back(fmt::format("LLVM wants '{}', {} wait states and {} repairs of VCCZ before line {} of\n{}",
                                  isa::spell(*target.processor, needs.counts), needs.wait_states, needs.vccz_repairs,
                                  has.line + 1, fmt::join(lines, "\n")));
      break;
    }
  }
  return found;
}

std::vector<std::string> targets() {
  std::vector<std::string> all{"gfx906:xnack-", "gfx908:xnack-", "gfx90a:xnack-", "gfx950:xnack-"};
  for (const Processor& processor : processors()) all.emplace_back(processor.name);
  return all;
}

class Oracle : public testing::TestWithParam<std::string> {};

TEST_P(Oracle, AddsNothingToTheShortForm) {
  const Target target = Target::parse(GetParam());
  const Lines found = shortfalls(target, assembled_kernels(target, target.processor->has_agprs ? 1000 : 200));
  if (!found.empty()) ADD_FAILURE() << found.size() << " kernels fall short. " << found.front();
}

INSTANTIATE_TEST_SUITE_P(Waits, Oracle, testing::ValuesIn(targets()), [](const auto& each) {
  return each.param.substr(0, each.param.find(':')) + (each.param.ends_with('-') ? "_without_xnack" : "");
});

TEST(OracleItself, NoticesEachKindOfInsertionMissing) {
  const Target target = Target::parse("gfx900");
  const std::vector<Lines> whole = assembled_kernels(target, 60);
  for (const std::string_view kind : {std::string_view("S_NOP"), std::string_view("S_WAITCNT"), vccz_repair}) {
    std::vector<Lines> stripped = whole;
    for (Lines& lines : stripped) std::erase_if(lines, [&](const std::string& line) { return line.starts_with(kind); });
    EXPECT_THAT(shortfalls(target, stripped), testing::Not(testing::IsEmpty())) << kind;
  }
}

}  // namespace
}  // namespace gcnkit::test
