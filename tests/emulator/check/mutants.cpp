#include "tests/emulator/check/mutants.hpp"

#include <algorithm>
#include <cstring>

#include "asm/isa/control_flow.hpp"

namespace gcnkit::test {
namespace {

CodeObject with_words(const CodeObject& code, const isa::Instruction& instruction, uint64_t words) {
  const uint64_t entry = code.kernels().front().entry_address;
  const uint64_t first = std::min(entry, instruction.address), end = std::max(entry, instruction.next_address());
  std::vector<std::byte> elf(code.bytes().begin(), code.bytes().end());
  const auto start = std::ranges::search(elf, code.image().subspan(first, end - first)).begin();
  std::memcpy(&start[instruction.address - first], &words, instruction.size);
  return CodeObject(std::move(elf));
}

bool synchronises(const isa::Instruction& instruction) {
  return std::ranges::any_of(std::array{"s_waitcnt", "s_barrier", "ds_gws_barrier", "buffer_wbinvl1", "s_dcache_inv",
                                        "buffer_inv", "buffer_wbl2"},
                             [&](const char* prefix) { return instruction.name().starts_with(prefix); });
}

}  // namespace

std::vector<Mutant> mutants_of(const CodeObject& code, const KernelInfo& kernel) {
  constexpr uint64_t two_nops = 0xbf800000'bf800000;
  std::vector<Mutant> mutants;
  const auto flow = isa::trace_control_flow(*code.target().processor, code.image(), kernel.entry_address);
  for (const isa::Block& block : flow.blocks) {
    for (const isa::Instruction& each : block.instructions) {
      const std::string name(each.name());
      if (synchronises(each)) mutants.push_back({with_words(code, each, two_nops), name, each.address});
      // On an atomic, sc1 matters only to other devices.
      if (!each.sc1 || each.has(Trait::atomic)) continue;
      const uint64_t sc1 = uint64_t{1} << (each.encoding == isa::Encoding::mubuf ? 15 : 25);
      mutants.push_back({with_words(code, each, each.words & ~sc1), "sc1 of " + name, each.address});
    }
  }
  return mutants;
}

}  // namespace gcnkit::test
