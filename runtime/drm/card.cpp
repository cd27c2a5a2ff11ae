#include "runtime/drm/card.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "asm/isa/features.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::drm {
namespace {

constexpr int first_render_node = 128;
constexpr int render_node_count = 64;
/// Linux 4.17 has this version, which has buffers that need no list, and tells a context of resets.
constexpr uint32_t least_minor_version = 24;

class OpenNode {
 public:
  explicit OpenNode(const std::string& path) : descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)) {}
  OpenNode(const OpenNode&) = delete;
  OpenNode& operator=(const OpenNode&) = delete;
  ~OpenNode() {
    if (descriptor >= 0) close(descriptor);
  }

  std::string driver() const {
    std::array<char, 32> name{};
    drm_version version{.name_len = name.size() - 1, .name = name.data()};
    ioctl(descriptor, DRM_IOCTL_VERSION, &version);
    return name.data();
  }

  bool is_amd() const { return driver() == "amdgpu" || driver() == "radeon"; }

  const int descriptor;
};

template <class T>
T query(const Card& card, unsigned id) {
  T value{};
  check(libdrm().amdgpu_query_info(card.handle.get(), id, sizeof value, &value), "query the GPU");
  return value;
}

/// Both halves of the answer are masks of the blocks that have ECC. The query fails on a GPU that has none.
Target::Feature sram_ecc_of(const Card& card) {
  uint64_t blocks = 0;
  libdrm().amdgpu_query_info(card.handle.get(), AMDGPU_INFO_RAS_ENABLED_FEATURES, sizeof blocks, &blocks);
  return ((blocks | blocks >> 32) & AMDGPU_INFO_RAS_ENABLED_GFX) != 0 ? Target::Feature::on : Target::Feature::off;
}

void check_engines(const Card& card) {
  for (const unsigned engine : {card.launch_engine(), unsigned{AMDGPU_HW_IP_DMA}}) {
    drm_amdgpu_info_hw_ip info{};
    check(libdrm().amdgpu_query_hw_ip_info(card.handle.get(), engine, 0, &info), "query the GPU's engines");
    if ((info.available_rings & 1) == 0) {
      throw Error(ErrorCode::no_device, "an engine that it needs did not start; see dmesg");
    }
  }
}

void describe_chip(Card& card) {
  const auto device = query<drm_amdgpu_info_device>(card, AMDGPU_INFO_DEV_INFO);
  const amd::Chip* chip = amd::find_chip(device.family, device.external_rev);
  if (chip == nullptr) {
    throw Error(ErrorCode::unsupported, fmt::format("the GPU (family {}) is not one of gfx6 to gfx950", device.family));
  }
  const char* product = libdrm().amdgpu_get_marketing_name(card.handle.get());
  const auto memory = query<drm_amdgpu_memory_info>(card, AMDGPU_INFO_MEMORY);
  const bool shares_memory = (device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0;
  card.flaw = chip->flaw;
  card.shader_engines = device.num_shader_engines;
  card.timestamp_hertz = 1e3 * device.gpu_counter_freq;
  card.info = {.kind = DeviceKind::drm,
               .name = fmt::format("{}, {}", product != nullptr ? product : "AMD", chip->name),
               .target = Target::parse(chip->processor),
               .compute_units = device.cu_active_number,
               .memory_bytes = memory.vram.usable_heap_size + (shares_memory ? memory.gtt.usable_heap_size : 0)};
  // A ring belongs to one die, and the driver counts the CUs of them all. No chip has more dies than its processor
  // says.
  card.info.compute_units = std::max(card.info.compute_units / card.processor().dies, 1U);
  amd::complete_description(card.info);
  if (has(card.processor(), Feature::sramecc)) card.info.target.sramecc = sram_ecc_of(card);
}

void describe_gws(Card& card) {
  amdgpu_gds_resource_info gds{};
  check(libdrm().amdgpu_query_gds_info(card.handle.get(), &gds), "query the GPU's GWS");
  card.info.target.gws = gds.gws_per_compute_partition >= gws_resource_count;
  if (!card.info.target.gws) {
    card.info.why_no_gws = fmt::format("amdgpu grants {} of the {} resources on {}; {}", gds.gws_per_compute_partition,
                                       gws_resource_count, card.processor().name, amd::way_round_gws);
  }
}

/// libdrm keeps a descriptor of its own.
Card open_amdgpu(const OpenNode& node) {
  uint32_t major = 0;
  uint32_t minor = 0;
  amdgpu_device_handle handle = nullptr;
  check(libdrm().initialise_unshared(node.descriptor, &major, &minor, &handle), "initialise the GPU");
  Card card{{handle, libdrm().amdgpu_device_deinitialize}};
  if (minor < least_minor_version) {
    throw Error(ErrorCode::no_device, fmt::format("amdgpu {}.{} is too old; use Linux 4.17 or later", major, minor));
  }
  describe_chip(card);
  describe_gws(card);
  check_engines(card);
  std::ifstream lockup_timeout("/sys/module/amdgpu/parameters/lockup_timeout");
  card.job_limits = read_job_limits(lockup_timeout, card.launch_engine());
  card.info.launch_time_limit = card.job_limits.safe;
  return card;
}

constexpr Seconds shortest_default_limit{2};
constexpr Seconds longest_default_limit{60};
constexpr Seconds time_to_reset{10};

JobLimits limits_of(std::chrono::milliseconds setting) {
  if (setting.count() < 0) return {};
  if (setting.count() == 0) return {shortest_default_limit, longest_default_limit + time_to_reset};
  return {setting, setting + time_to_reset};
}

}  // namespace

std::vector<std::string> render_nodes() {
  amd::check_not_hidden();
  std::vector<std::string> paths;
  for (int number = first_render_node; number < first_render_node + render_node_count; ++number) {
    std::string path = fmt::format("/dev/dri/renderD{}", number);
    const OpenNode node(path);
    if (node.descriptor < 0 ? errno != ENOENT : node.is_amd()) paths.push_back(std::move(path));
  }
  if (paths.empty()) throw Error(ErrorCode::no_device, "no render node in /dev/dri belongs to the amdgpu driver");
  return paths;
}

Card open_card(const DeviceOptions& options) {
  const std::string path = render_nodes().at(options.index.value_or(0));
  const OpenNode node(path);
  if (node.descriptor < 0) throw Error(ErrorCode::no_device, amd::explain_open_failure(path, errno));
  if (node.driver() == "radeon") {
    throw Error(ErrorCode::no_device,
                fmt::format("{} is driven by radeon; boot with radeon.si_support=0 radeon.cik_support=0 "
                            "amdgpu.si_support=1 amdgpu.cik_support=1",
                            path));
  }
  try {
    Card card = open_amdgpu(node);
    amd::check_compatible(card.info.target, options.target);
    return card;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path, error.what()));
  }
}

/// amdgpu.lockup_timeout is in milliseconds: one value, or one each for graphics, compute, SDMA and video. Zero is the
/// default, and below zero is no limit. Linux cuts the text at its commas as it reads it, so a value that sysfs shows
/// alone may be the first of several.
JobLimits read_job_limits(std::istream& lockup_timeout, unsigned engine) {
  long first = 0;
  long second = 0;
  char comma = 0;
  const bool is_set = !(lockup_timeout >> std::setbase(0) >> first).fail();
  const JobLimits graphics = limits_of(std::chrono::milliseconds(first));
  if (!is_set || engine == AMDGPU_HW_IP_GFX) return graphics;
  if (lockup_timeout >> comma >> second) return limits_of(std::chrono::milliseconds(second));
  return {.safe = std::min(graphics.safe.value_or(shortest_default_limit), shortest_default_limit)};
}

}  // namespace gcnkit::drm
