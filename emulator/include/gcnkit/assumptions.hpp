// What the sources on GCN leave open, and what the cpu and cuda devices assume there. `gcnkit check` says when a result
// rests on one of these, and `gcnkit selftest` runs a probe of the same name on a card.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <gcnkit/target.hpp>

namespace gcnkit {

struct Assumption {
  /// Its place in `assumptions`.
  enum class Id : uint8_t {
    straddling_dword,
    soffset_in_range,
    typed_unbound,
    swizzle_without_tid,
    tid_with_index,
    lds_load_offset,
    append_address,
    d16_with_ecc,
    d16_rounding,
    row_bcast_source,
  };

  constexpr bool is_open_on(const Processor& processor) const {
    return processor.generation >= first_generation && processor.generation <= last_generation;
  }

  std::string_view name;
  unsigned first_generation;
  unsigned last_generation;
  std::string_view assumed;
  std::string_view otherwise;  ///< what a card may do instead
};

inline constexpr std::array<Assumption, 10> assumptions{{
    {"straddling_dword", 6, 9, "a dword or element that crosses the end of its buffer is out of range",
     "only its first byte may count"},
    {"soffset_in_range", 6, 7, "soffset counts in a buffer's range check", "an erratum may let the access through"},
    {"typed_unbound", 6, 9, "DATA_FORMAT 0 unbinds a buffer for tbuffer instructions too",
     "the instruction's format may replace it"},
    {"swizzle_without_tid", 9, 9, "a buffer is swizzled even without ADD_TID", "it may be linear"},
    {"tid_with_index", 9, 9, "ADD_TID adds the lane to the index of a linear buffer", "idxen may turn that off"},
    {"lds_load_offset", 6, 8, "the offset of a load into LDS moves both addresses", "it may move only memory's"},
    {"append_address", 6, 9, "ds_append and ds_consume address LDS by their offset alone", "M0 may be added"},
    {"d16_with_ecc", 9, 9, "SRAM ECC is on where the target does not say, so a d16 load clears the other half",
     "with it off, that half is kept"},
    {"d16_rounding", 8, 9, "a d16 format load truncates a 32-bit float", "it may round to nearest"},
    {"row_bcast_source", 8, 9, "the rows that row_bcast does not reach have no source", "they may read themselves"},
}};

constexpr const Assumption& assumption(Assumption::Id id) { return assumptions[static_cast<size_t>(id)]; }

}  // namespace gcnkit
