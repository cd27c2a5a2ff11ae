#include "emulator/lifter/pacing.hpp"

#include <numeric>
#include <vector>

namespace gcnkit::lifter {
namespace {

bool is_lds_access(const isa::Instruction& instruction) {
  return instruction.has(Trait::data_share) && !instruction.gds && !instruction.has(Trait::touches_no_lds);
}

/// Adds the block's paced writes. `has_read`, like the result, says whether the wave may have read LDS since it last
/// met the others.
bool pace_block(const isa::Block& block, bool has_read, std::set<uint64_t>& paced) {
  for (const isa::Instruction& instruction : block.instructions) {
    const bool writes = instruction.lds || (is_lds_access(instruction) && instruction.has(Trait::stores));
    if (writes && has_read) paced.insert(instruction.address);
    has_read = !writes && !instruction.has(Trait::barrier) && (has_read || is_lds_access(instruction));
  }
  return has_read;
}

}  // namespace

std::set<uint64_t> paced_writes(const Source& source) {
  const auto multiplies = [](const isa::Instruction& instruction) { return instruction.has(Trait::matrix); };
  if (source.shape.watch != Watch::nothing || source.shape.group.volume() <= wave_size ||
      !source.any_instruction(multiplies)) {
    return {};
  }
  const std::vector<isa::Block>& blocks = source.flow.blocks;
  std::set<uint64_t> paced;
  std::vector<bool> starts_having_read(blocks.size());
  std::vector<unsigned> pending(blocks.size());
  std::iota(pending.begin(), pending.end(), 0);
  while (!pending.empty()) {
    const unsigned index = pending.back();
    pending.pop_back();
    if (!pace_block(blocks[index], starts_having_read[index], paced)) continue;
    for (const unsigned next : blocks[index].successors) {
      if (!starts_having_read[next]) pending.push_back(next);
      starts_having_read[next] = true;
    }
  }
  return paced;
}

}  // namespace gcnkit::lifter
