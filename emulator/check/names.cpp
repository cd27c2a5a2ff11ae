#include "emulator/check/names.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "emulator/check/shadow.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::checker {

std::string argument_title(const KernelInfo& kernel, size_t position) {
  const bool named = position < kernel.arguments.size() && !kernel.arguments[position].name.empty();
  return named ? fmt::format("argument '{}'", kernel.arguments[position].name) : fmt::format("argument {}", position);
}

std::optional<uint32_t> dynamic_lds_offset(const ArgumentInfo& argument, const cpu::Dispatch& dispatch) {
  uint32_t offset = 0;
  const bool is_given = argument.offset + sizeof offset <= dispatch.arguments.size();
  if (argument.kind != ArgumentInfo::Kind::dynamic_lds || !is_given) return std::nullopt;
  std::memcpy(&offset, &dispatch.arguments[argument.offset], sizeof offset);
  return offset;
}

Names::Names(const cpu::Dispatch& dispatch, const SourceFacts::OfKernel& facts, std::span<const NamedBuffer> buffers)
    : groups_(detail::group_counts(dispatch.grid, dispatch.group)), buffers_(buffers) {
  for (const auto& [offset, array] : facts.lds_arrays) {
    lds_arrays_[offset] = {fmt::format("LDS array '{}'", array.name), array.bytes};
  }
  const KernelInfo* kernel = dispatch.program.kernel;
  for (size_t i = 0; kernel != nullptr && i < kernel->arguments.size(); ++i) {
    if (const auto offset = dynamic_lds_offset(kernel->arguments[i], dispatch)) {
      lds_arrays_[*offset] = {"LDS " + argument_title(*kernel, i), dispatch.lds_bytes - *offset};
    }
  }
}

std::string Names::group(uint32_t number) const {
  const std::array id = detail::group_id_of(number, groups_);
  return fmt::format("workgroup {}", fmt::join(std::span(id).first(detail::dimensions_of(groups_)), ","));
}

std::string Names::who(WaveId wave) const { return fmt::format("{} wave {}", group(wave.group()), wave.in_group()); }

std::string Names::who(const Stamp& stamp, uint64_t address) const {
  if (stamp.queue == scalar_queue) return who(stamp.wave);
  return fmt::format("{} lane {}", who(stamp.wave), stamp.lane_at(address % line_bytes));
}

const NamedBuffer* Names::buffer_near(uint64_t address) const {
  constexpr uint64_t reach = uint64_t{1} << 32;  // buffers lie further apart than this
  const auto near = std::ranges::find_if(
      buffers_, [&](const NamedBuffer& buffer) { return address + reach - buffer.address < buffer.size + 2 * reach; });
  return near != buffers_.end() ? &*near : nullptr;
}

uint64_t Names::object_at(emulation::Space space, uint64_t address) const {
  if (space == emulation::Space::lds) {
    const auto after = lds_arrays_.upper_bound(address);
    return after != lds_arrays_.begin() ? std::prev(after)->first : 0;
  }
  const NamedBuffer* buffer = buffer_near(address);
  return buffer != nullptr ? buffer->address : 0;
}

std::string Names::where(emulation::Space space, uint64_t address) const {
  if (space == emulation::Space::lds) {
    if (const auto after = lds_arrays_.upper_bound(address); after != lds_arrays_.begin()) {
      const auto& [offset, array] = *std::prev(after);
      if (address - offset < array.bytes) return fmt::format("{} + {}", array.name, address - offset);
    }
    return fmt::format("LDS + {}", address);
  }
  const NamedBuffer* buffer = buffer_near(address);
  if (buffer == nullptr) return fmt::format("address {:#x}", address);
  if (address < buffer->address) return fmt::format("{} - {}", buffer->name, buffer->address - address);
  return fmt::format("{} + {}", buffer->name, address - buffer->address);
}

}  // namespace gcnkit::checker
