// The listings of the gcnc compiler, for Southern Islands under the Catalyst driver. A listing is one kernel. Its
// header says where the driver put the tables of buffers and constants, and that goes into a note for the loader.
#pragma once

#include <optional>
#include <string>

#include <gcnkit/code_object.hpp>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/instructions/statement.hpp"

namespace gcnkit::as {

struct GcncHeader {
  /// What the compiler counted, and what the author set in its place.
  struct Count {
    std::optional<unsigned> counted, set;
  };

  Place place;
  CatalystAbi abi{};
  Count vgprs{}, sgprs{};
  uint32_t lds_bytes = 0;
};

struct GcncListing {
  std::optional<GcncHeader> header;  ///< It is there once the source has shown itself to be a listing.
  std::string kernel_name;           ///< the name after .end
};

/// Returns false if the statement that starts with `word` is not part of a listing's header.
bool read_gcnc_header(Sweep& sweep, std::string_view word, Cursor& cursor);
/// Gives the operands of a gs_* statement the form that the ds_* instruction of that name takes.
void complete_gcnc_gds(Statement& statement);
void finish_gcnc(Sweep& sweep);

}  // namespace gcnkit::as
