// The graph of code whose author knows where some of its jumps go.
#pragma once

#include "asm/isa/control_flow.hpp"

namespace gcnkit::isa {

/// The targets of jumps through registers, by the addresses of the jumps.
using StatedJumps = std::map<uint64_t, std::set<uint64_t>>;

/// As trace_outline(), but it takes these targets on trust, whatever the registers would hold.
Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const std::function<void(const Instruction&)>& visit, const Linkage& linkage, Budget& budget,
                      const StatedJumps& stated);

}  // namespace gcnkit::isa
