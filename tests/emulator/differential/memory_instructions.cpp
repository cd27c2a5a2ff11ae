#include <array>
#include <cstring>

#include <fmt/format.h>

#include "tests/emulator/differential/instructions.hpp"

namespace gcnkit::test {
namespace {

using Route = MemoryInstruction::Route;
using Action = MemoryInstruction::Action;
using Part = MemoryInstruction::Part;

std::string mnemonic_of(const MemoryInstruction& access) {
  const unsigned bytes = access.bytes;
  const bool loads = access.action <= Action::signed_load;
  const bool is_signed = access.action == Action::signed_load;
  const char* part = std::array{"", "_d16", "_d16_hi"}[static_cast<size_t>(access.part)];
  if (access.route == Route::lds) {
    if (access.action == Action::add) return "ds_add_u32";
    return fmt::format("ds_{}_{}{}{}", loads ? "read" : "write",
                       !loads || bytes >= 4 ? 'b'
                       : is_signed          ? 'i'
                                            : 'u',
                       8 * bytes, part);
  }
  const char* family = access.route == Route::flat ? "flat" : access.route == Route::buffer ? "buffer" : "global";
  if (access.action == Action::add) return fmt::format("{}_atomic_add", family);
  const bool extends = loads && (bytes == 1 || (bytes == 2 && access.part == Part::whole));
  const std::string width = bytes == 1   ? "byte"
                            : bytes == 2 ? "short"
                            : bytes == 4 ? "dword"
                                         : fmt::format("dwordx{}", bytes / 4);
  return fmt::format("{}_{}_{}{}{}", family, loads ? "load" : "store",
                     !extends    ? ""
                     : is_signed ? "s"
                                 : "u",
                     width, part);
}

std::string text_of_access(const MemoryInstruction& access) {
  const std::string data = fmt::format("v[{}:{}]", access.data, access.data + (access.bytes - 1) / 4);
  const bool is_wide = access.route == Route::address || access.route == Route::flat;
  const std::string place = fmt::format("v[{}:{}]", offset_vgpr, offset_vgpr + (is_wide ? 1 : 0));
  std::string setup;
  if (is_wide) {
    setup = fmt::format(
        "v_mov_b32 v{1}, memory[1]\nv_add_co_u32 v{0}, vcc, memory[0], v{0}\nv_addc_co_u32 v{1}, vcc, 0, v{1}, vcc\n",
        offset_vgpr, offset_vgpr + 1);
  } else if (access.route == Route::buffer) {
    setup = fmt::format("s_mov_b64 s[40:41], memory\ns_mov_b32 s42, {}\ns_mov_b32 s43, 0x20000\n", access.records);
  }
  const bool data_first = access.action <= Action::signed_load || access.route == Route::buffer;
  const char* base = std::array{", memory", ", off", "", ", s[40:43], 0 offen", ""}[static_cast<size_t>(access.route)];
  return fmt::format("{}{} {}, {}{} offset:{}{}\n", setup, mnemonic_of(access), data_first ? data : place,
                     data_first ? place : data, base, access.displacement, access.glc ? " glc" : "");
}

uint32_t loaded_into(const MemoryInstruction& access, uint32_t value, uint32_t old) {
  if (access.action == Action::signed_load) {
    value = access.bytes == 1 ? static_cast<int8_t>(value) : static_cast<int16_t>(value);
  }
  if (access.has_ecc) old = 0;
  if (access.part == Part::whole) return value;
  return access.part == Part::low_half ? (old & 0xffff0000) | (value & 0xffff) : (old & 0xffff) | value << 16;
}

void transfer(const MemoryInstruction& access, Wave& wave) {
  std::vector<uint8_t>& memory = access.route == Route::lds ? wave.lds : wave.memory;
  const unsigned unit = std::min(access.bytes, 4U);
  const uint64_t limit = access.route == Route::buffer ? access.records : UINT64_MAX;
  std::vector<bool> is_written(memory.size());
  wave.each_active([&](unsigned lane) {
    for (unsigned done = 0; done < access.bytes; done += unit) {
      const uint64_t at = uint64_t{wave.vgprs[offset_vgpr][lane]} + access.displacement + done;
      const bool is_inside = at + unit <= limit;
      wave.is_ambiguous |=
          at + unit > memory.size() || (!is_inside && at < limit) || (access.action == Action::add && at % 4 != 0);
      if (wave.is_ambiguous) return;
      uint32_t& word = wave.vgprs[access.data + done / 4][lane];
      uint32_t value = 0;
      if (is_inside) std::memcpy(&value, &memory[at], unit);
      if (access.action <= Action::signed_load) {
        word = loaded_into(access, value, word);
      } else if (is_inside) {
        value = access.action == Action::add ? value + word : access.part == Part::high_half ? word >> 16 : word;
        std::memcpy(&memory[at], &value, unit);
        for (unsigned i = 0; i < unit && access.action == Action::store; ++i) {
          wave.is_ambiguous |= is_written[at + i];
          is_written[at + i] = true;
        }
      }
    }
  });
}

}  // namespace

Step step_of(const MemoryInstruction& instruction) {
  return {text_of_access(instruction), [instruction](Wave& wave) { transfer(instruction, wave); }};
}

}  // namespace gcnkit::test
