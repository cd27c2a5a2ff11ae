// A wave that runs past its kernel's last instruction goes where its author never meant it to. Whatever else the launch
// found would only mislead.
#pragma once

#include "emulator/check/code.hpp"
#include "emulator/check/symptom.hpp"

namespace gcnkit::checker {

struct OpenEnd {
  const Site* last = nullptr;  ///< null if no path runs past the end
  bool is_only_end = false;    ///< the kernel has no s_endpgm of its own
};

OpenEnd find_open_end(const Code& code, const SourceFacts& facts);
Symptom runs_past(uint64_t last_address);

}  // namespace gcnkit::checker
