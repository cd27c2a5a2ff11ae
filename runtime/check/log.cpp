#include "runtime/check/log.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "runtime/core/abi.hpp"

namespace gcnkit::checker {

Log::Log(const Code& code, const cpu::Dispatch& dispatch, const SourceFacts& facts,
         std::span<const NamedBuffer> buffers)
    : code(code),
      places(code.program, facts),
      groups_(detail::group_counts(dispatch.grid, dispatch.group)),
      buffers_(buffers) {
  for (const auto& [offset, array] : places.kernel_facts().lds_arrays) {
    lds_arrays_[offset] = {fmt::format("LDS array '{}'", array.name), array.bytes};
  }
  const KernelInfo* kernel = code.program.kernel;
  for (size_t i = 0; kernel != nullptr && i < kernel->arguments.size(); ++i) {
    const ArgumentInfo& argument = kernel->arguments[i];
    uint32_t offset = 0;
    if (argument.kind != ArgumentInfo::Kind::dynamic_lds || argument.offset + sizeof offset > dispatch.arguments.size())
      continue;
    std::memcpy(&offset, &dispatch.arguments[argument.offset], sizeof offset);
    lds_arrays_[offset] = {"LDS " + argument_title(*kernel, i), dispatch.lds_bytes - offset};
  }
}

Finding* Log::first_of(Finding::Kind kind, const Site& site, const Site& other, unsigned variety) {
  const auto [low, high] = std::minmax(site.index, other.index);
  const auto [entry, is_new] = entries_.try_emplace({kind, low, high, variety}, Entry{logged_.size(), instructions_});
  if (is_new) return &logged_.emplace_back(Logged{{.kind = kind}, &site, &other}).finding;
  if (std::exchange(entry->second.last_instruction, instructions_) != instructions_) {
    ++logged_[entry->second.index].finding.count;
  }
  return nullptr;
}

std::vector<Finding> Log::findings() const {
  std::vector<Finding> folded;
  std::map<std::tuple<Finding::Kind, std::string, std::string, std::string>, size_t> indices;
  std::set<const Site*> racing;
  for (const Logged& each : logged_) {
    if (each.finding.kind == Finding::Kind::race_lds) racing.insert({each.site, each.other});
  }
  for (const Logged& each : logged_) {
    // A read that overtakes its write is one fault, not two.
    if (each.finding.kind == Finding::Kind::uninit_lds && racing.contains(each.site)) continue;
    const Finding finding = places.locate(each.site->instruction.address, each.finding);
    const std::string here = to_string(finding.location);
    const std::string there = finding.notes.empty() ? "" : to_string(finding.notes.front().location);
    const auto [place, is_new] =
        indices.try_emplace({finding.kind, std::min(here, there), std::max(here, there), finding.fix}, folded.size());
    if (is_new) {
      folded.push_back(finding);
    } else {
      folded[place->second].count += finding.count;
    }
  }
  return folded;
}

Finding::Note Log::note(const Site& site, const std::string& message) const {
  return places.note(site.instruction.address, message);
}

std::string Log::group(uint32_t number) const {
  const std::array id{number % groups_.x, number / groups_.x % groups_.y, number / groups_.x / groups_.y};
  return fmt::format("workgroup {}", fmt::join(std::span(id).first(detail::dimensions_of(groups_)), ","));
}

std::string Log::who(WaveId wave) const { return fmt::format("{} wave {}", group(wave.group()), wave.in_group()); }

std::string Log::who(const Stamp& stamp, uint64_t address) const {
  if (stamp.queue == scalar_queue) return who(stamp.wave);
  return fmt::format("{} lane {}", who(stamp.wave), stamp.lane_at(address % line_bytes));
}

const NamedBuffer* Log::buffer_near(uint64_t address) const {
  constexpr uint64_t reach = uint64_t{1} << 32;  // buffers lie further apart than this
  const auto near = std::ranges::find_if(
      buffers_, [&](const NamedBuffer& buffer) { return address + reach - buffer.address < buffer.size + 2 * reach; });
  return near != buffers_.end() ? &*near : nullptr;
}

std::string Log::where(emulation::Space space, uint64_t address) const {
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

const char* verb_of(Mode mode) { return mode == Mode::atomic ? "updates" : mode == Mode::write ? "writes" : "reads"; }

}  // namespace gcnkit::checker
