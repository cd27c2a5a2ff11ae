#include "runtime/amd/launching.hpp"

#include <cstring>
#include <string_view>

#include <fmt/core.h>

#include <gcnkit/assemble.hpp>

#include "runtime/amd/packets.hpp"

namespace gcnkit::amd {
namespace {

// Without Feature::replays_gws, a pre-empted wave's GWS operation is refused, which sets TRAPSTS.MEM_VIOL, and must be
// repeated.
constexpr std::string_view gws_initialiser_source = R"(
.kernel initialise_gws
.args resource: u32, count: u32
.group 1
.vgpr value[2]
.sgpr refused
    s_lshl_b32 m0, resource, 16
    v_mov_b32 value[0], count
again:
.if repeats
    s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), 0
.endif
    ds_gws_init value[0] gds
    s_waitcnt 0
.if repeats
    s_getreg_b32 refused, hwreg(HW_REG_TRAPSTS, 8, 1)
    s_cmp_lg_u32 refused, 0
    s_cbranch_scc1 again
.endif
.end_kernel
)";

}  // namespace

void check_scratch(const KernelInfo& kernel) {
  if (scratch_bytes_per_wave(kernel) / detail::scratch_granule > pm4::tmpring_wave_size.get(UINT32_MAX)) {
    throw Error(ErrorCode::limit, fmt::format("kernel '{}' needs more scratch than a wave can have", kernel.name));
  }
}

uint64_t scratch_bytes_per_wave(const KernelInfo& kernel) {
  constexpr uint32_t stack_bytes = 4096;  // small, since every wave slot of the chip needs it
  return detail::scratch_bytes_per_wave(kernel, stack_bytes);
}

detail::DispatchPacket dispatch_packet(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address) {
  detail::DispatchPacket packet = detail::make_dispatch_packet(launch, kernel_object, kernarg_address);
  packet.private_segment_size = scratch_bytes_per_wave(*launch.kernel) / wave_size;
  return packet;
}

void rethrow_as_failure_of(const KernelInfo& kernel) {
  try {
    throw;
  } catch (const KernelError&) {
    throw;
  } catch (const Error& error) {
    throw KernelError(error.code(), fmt::format("kernel '{}' failed: {}", kernel.name, error.what()));
  }
}

CodeObject assemble_gws_initialiser(const Target& target) {
  const AssembleOptions options{.target = target,
                                .definitions = {{"repeats", target.processor->replays_gws() ? "0" : "1"}}};
  return assemble(gws_initialiser_source, options, "<GWS initialiser>");
}

detail::Launch gws_initialisation(const CodeObject& initialiser, GwsInit init) {
  detail::Launch launch{.kernel = &initialiser.kernel(), .uses_gws = true};
  launch.kernarg.resize(detail::kernarg_segment_size(*launch.kernel));
  std::memcpy(launch.kernarg.data(), &init, sizeof init);
  return launch;
}

}  // namespace gcnkit::amd
