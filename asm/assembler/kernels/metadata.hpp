// The note that tells a runtime about each kernel's arguments and needs.
#pragma once

#include "asm/assembler/directive.hpp"
#include "asm/assembler/text/reader.hpp"

namespace gcnkit::as {

/// The YAML that the source gives. It is parsed only after the last sweep.
struct MetadataBlock {
  Body body;
  Place place;
  bool is_version2 = false;
};

void add_metadata_note(Sweep& sweep);

}  // namespace gcnkit::as
