#include "asm/analysis/scratch_use.hpp"

#include <algorithm>

#include "asm/analysis/copies.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/isa/scalar_values.hpp"

namespace gcnkit::analysis {
namespace {

/// This word of a buffer's descriptor has the hardware add the lane's number, and so tells scratch from other buffers.
constexpr unsigned word_of_format = 3;

unsigned bytes_moved(const isa::Instruction& instruction) {
  if (instruction.has(Trait::byte_access)) return 1;
  if (instruction.has(Trait::short_access)) return 2;
  if (instruction.has(Trait::d16)) return 1;  // It may be 2, but scratch is counted in dwords.
  return 4 * std::max<unsigned>({instruction.dst.dwords, instruction.data[0].dwords, 1});
}

/// Where an access ends, if that is a constant. The soffset of a buffer counts the bytes of a whole wave, and older
/// compilers keep the wave's own start there, so only 0 is understood.
std::optional<int64_t> end_of(const isa::Instruction& instruction, const isa::ScalarValues& values) {
  const isa::Operand& base = instruction.has(Trait::scratch) ? instruction.sbase : instruction.soffset;
  const isa::ScalarValues::Choices choices = values.in(base);
  if (instruction.vaddr || choices.size() != 1 || choices[0].kind != isa::ScalarValues::Value::Kind::constant ||
      (choices[0].bits != 0 && !instruction.has(Trait::scratch))) {
    return std::nullopt;
  }
  return int64_t{static_cast<int32_t>(choices[0].bits)} + instruction.offset + bytes_moved(instruction);
}

}  // namespace

ScratchUse find_scratch_use(const Processor& processor, std::span<const std::byte> image,
                            const KernelDescriptor& descriptor, const isa::Outline& outline,
                            std::span<const Step> steps, Budget& budget) {
  constexpr uint64_t work_per_decode = 128;
  const bool has_buffer = isa::enabled(descriptor.kernel_code_properties, isa::UserSgpr::private_segment_buffer);
  const std::vector<Copies> at_starts =
      has_buffer ? find_copies(outline, steps, word_of_format, budget) : std::vector<Copies>(outline.nodes.size());
  ScratchUse use;
  for (size_t index = 0; index < outline.nodes.size(); ++index) {
    const isa::Outline::Node& node = outline.nodes[index];
    Copies copies = at_starts[index];
    isa::ScalarValues values;
    isa::ScalarValues::Escaped escaped;
    for (unsigned next = node.first, decoded = next; next < node.end; copies.follow(steps[next++])) {
      const Range base = steps[next].reads[Step::base];
      const bool is_buffer = steps[next].has(Trait::buffer) && !base.empty();
      if (!(is_buffer ? copies.sgprs[base.first + word_of_format] : steps[next].has(Trait::scratch))) continue;
      if (!use.access) use.access = steps[next].place;
      for (; decoded <= next; ++decoded) {
        budget.spend_work(work_per_decode);
        const uint64_t address = steps[decoded].place;
        const isa::Instruction instruction = isa::decode(processor, image.subspan(address), address).value();
        if (const auto end = decoded == next ? end_of(instruction, values) : std::nullopt; end > use.bytes) {
          use = {address, static_cast<uint32_t>(*end)};
        }
        values.step(instruction, escaped);
      }
    }
  }
  return use;
}

}  // namespace gcnkit::analysis
