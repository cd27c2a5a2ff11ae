#include "runtime/drm/launcher.hpp"

#include <hsa/amd_hsa_queue.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "asm/isa/features.hpp"
#include "asm/support/assert.hpp"
#include "asm/support/bytes.hpp"
#include "runtime/amd/launching.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::drm {
namespace {

using detail::Launch;

namespace pm4 = amd::pm4;

/// The instruction cache fetches past the last instruction.
constexpr size_t prefetch_bytes = 1024;
constexpr size_t part_alignment = 256;
constexpr uint32_t scratch_waves_per_cu = 32;

/// The timestamps come first in the workspace.
struct Timestamps {
  uint64_t start;
  uint64_t end;
};

/// The shader engines get equal shares, and some may have a CU more than others.
uint32_t scratch_waves(const Card& card) {
  const uint32_t most_cus = pm4::tmpring_waves.get(UINT32_MAX) / scratch_waves_per_cu;
  return scratch_waves_per_cu * std::min<uint32_t>(align_up(card.info.compute_units, card.shader_engines), most_cus);
}

size_t workspace_bytes(const Launch& launch) {
  return align_up(launch.kernarg.size(), part_alignment) + align_up(sizeof(amd_queue_t), part_alignment) +
         align_up(sizeof(detail::DispatchPacket), part_alignment);
}

}  // namespace

CodeImage::CodeImage(const Card& card, SdmaCopier& copier, const CodeObject& code)
    : memory_(card, GpuMemory::Place::device, code.image().size() + prefetch_bytes) {
  amd::check_compatible(card.info.target, code);
  copier.write(address(), code.image_at(address()));
}

/// Lays a job's small parts one after another in host memory.
class JobLauncher::Workspace {
 public:
  explicit Workspace(const GpuMemory& memory) : memory_(memory) {}

  uint64_t add(std::span<const std::byte> bytes) {
    GCNKIT_ASSERT(used_ + bytes.size() <= memory_.size());
    std::ranges::copy(bytes, &memory_.bytes()[used_]);
    return memory_.address() + std::exchange(used_, align_up(used_ + bytes.size(), part_alignment));
  }

  template <class T>
  uint64_t add_object(const T& object) {
    return add(std::as_bytes(std::span(&object, 1)));
  }

 private:
  const GpuMemory& memory_;
  size_t used_ = 0;
};

JobLauncher::JobLauncher(const Card& card, SdmaCopier& copier)
    : card_(card), copier_(copier), ring_(card, card.launch_engine()) {}

void JobLauncher::equip_for(const Launch& launch) {
  amd::check_scratch(*launch.kernel);
  const std::lock_guard lock(equipping_);
  if (launch.uses_gws && !gws_) gws_.emplace(card_);
  if (!launch.gws_init.empty() && !gws_initialiser_) {
    gws_code_ = amd::assemble_gws_initialiser(card_.info.target);
    gws_initialiser_.emplace(card_, copier_, *gws_code_);
  }
}

Seconds JobLauncher::run(const Launch& launch, const CodeImage& image, const detail::Stop& stop) try {
  const auto poll = [&] {
    if (!stop.requested()) return;
    throw KernelError(
        stop.code(),
        fmt::format("kernel '{}' {}. This driver cannot stop a job, so it runs on to its end or the driver's limit",
                    launch.kernel->name, stop.reason()));
  };
  ring_.wait(poll);  // An earlier launch may have left its job running.
  submit(launch, image);
  ring_.wait(poll);
  Timestamps times{};
  std::memcpy(&times, workspace_->bytes().data(), sizeof times);
  if (times.end == 0) throw Error(ErrorCode::driver, "the job ended before the kernel did");
  return Seconds(static_cast<double>(times.end - times.start) / card_.timestamp_hertz);
} catch (const Error&) {
  amd::rethrow_as_failure_of(*launch.kernel);
}

/// The resources are initialised in the job that uses them, since the driver may lend them to another in between.
void JobLauncher::submit(const Launch& launch, const CodeImage& image) {
  std::vector<Launch> initialisations;
  size_t size = part_alignment + workspace_bytes(launch);
  for (const GwsInit init : launch.gws_init) {
    size += workspace_bytes(initialisations.emplace_back(amd::gws_initialisation(*gws_code_, init)));
  }
  if (!workspace_ || workspace_->size() < size) workspace_.emplace(card_, GpuMemory::Place::host, size);
  Workspace workspace(*workspace_);
  const uint64_t timestamps = workspace.add_object(Timestamps{});

  ComputeCommands commands(card_);
  for (const Launch& each : initialisations) commands.dispatch(each, place(workspace, each, *gws_initialiser_));
  commands.write_timestamp(timestamps + offsetof(Timestamps, start));
  commands.dispatch(launch, place(workspace, launch, image));
  commands.write_timestamp(timestamps + offsetof(Timestamps, end));
  ring_.submit(commands.finish(), launch.uses_gws ? gws_->list() : nullptr);
}

DispatchState JobLauncher::place(Workspace& workspace, Launch launch, const CodeImage& image) {
  const KernelInfo& kernel = *launch.kernel;
  const detail::Apertures apertures = detail::apertures_of(card_.processor());
  amd_queue_t queue{};
  queue.group_segment_aperture_base_hi = apertures.shared;
  queue.private_segment_aperture_base_hi = apertures.scratch;

  detail::UserSgprValues values{.queue_ptr = workspace.add_object(queue), .dispatch_id = dispatch_count_++};
  detail::set_queue_arguments(kernel, launch.kernarg, values.queue_ptr, apertures);
  values.kernarg_segment_ptr = workspace.add(launch.kernarg);
  values.dispatch_ptr = workspace.add_object(
      amd::dispatch_packet(launch, image.address() + kernel.descriptor_address, values.kernarg_segment_ptr));

  DispatchState state{.entry = image.address() + kernel.entry_address};
  provide_scratch(kernel, state, values);
  state.user_sgprs = detail::pack_user_sgprs(launch, values);
  return state;
}

void JobLauncher::provide_scratch(const KernelInfo& kernel, DispatchState& state, detail::UserSgprValues& values) {
  const uint64_t wave_bytes = amd::scratch_bytes_per_wave(kernel);
  if (wave_bytes == 0) return;
  const uint32_t waves = scratch_waves(card_);
  const uint64_t size = waves * wave_bytes;
  if (size > UINT32_MAX) {
    throw Error(ErrorCode::limit, fmt::format("its scratch of {} MiB is more than a buffer can span", size >> 20));
  }
  // Before gfx9, flat addresses find scratch by 32 bits of offset from a register that Linux sets only for KFD.
  const bool by_offset = !has(card_.processor(), Feature::absolute_flat_scratch);
  if (!scratch_ || scratch_->size() < size) {
    scratch_.emplace(card_, by_offset ? GpuMemory::Place::device_below_4_gib : GpuMemory::Place::device, size);
  }

  state.scratch_address = scratch_->address();
  state.tmpring_size = pm4::tmpring_waves.put(waves) | pm4::tmpring_wave_size.put(wave_bytes / detail::scratch_granule);
  detail::describe_scratch(card_.processor(), {scratch_->address(), amd::low_half(size), amd::low_half(wave_bytes)},
                           values);
  if (by_offset) values.flat_scratch_init |= scratch_->address();
}

}  // namespace gcnkit::drm
