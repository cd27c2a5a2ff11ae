#include "runtime/drm/card.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <vector>

#include <fmt/format.h>

#include "runtime/amd/chips.hpp"
#include "runtime/amd/launching.hpp"

namespace gcnkit::drm {
namespace {

constexpr int first_render_node = 128;
constexpr int render_node_count = 64;
/// Linux 4.17. It has buffers that need no list, and tells a context of resets.
constexpr uint32_t least_minor_version = 24;

// Linux's default limit on a compute job has gone from the one to the other.
constexpr Seconds longest_default_limit{60};
constexpr Seconds shortest_default_limit{2};
constexpr Seconds time_to_reset{10};

class Node {
 public:
  explicit Node(const std::string& path) : descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() {
    if (descriptor >= 0) close(descriptor);
  }

  std::string driver() const {
    std::array<char, 32> name{};
    drm_version version{.name_len = name.size() - 1, .name = name.data()};
    ioctl(descriptor, DRM_IOCTL_VERSION, &version);
    return name.data();
  }

  const int descriptor;
};

template <class T>
T query(const Card& card, unsigned id) {
  T value{};
  check(libdrm().amdgpu_query_info(card.handle.get(), id, sizeof value, &value), "query the GPU");
  return value;
}

/// amdgpu.lockup_timeout is in milliseconds: one value, or one each for graphics, compute, SDMA and video. Zero is the
/// default, and below zero is no limit. Whether a single value applies to compute depends on the version of Linux.
void read_time_limit(Card& card) {
  std::ifstream parameter("/sys/module/amdgpu/parameters/lockup_timeout");
  long first = 0;
  long compute = 0;
  char comma = 0;
  parameter >> first >> comma >> compute;
  if (compute < 0) return;
  const Seconds single = std::chrono::milliseconds(comma == ',' ? 0 : std::max(first, 0L));
  const Seconds stated = std::chrono::milliseconds(compute);
  card.info.launch_time_limit = compute > 0           ? stated
                                : single > Seconds(0) ? std::min(single, shortest_default_limit)
                                                      : shortest_default_limit;
  if (compute > 0 || first >= 0) {
    card.patience = (compute > 0 ? stated : std::max(single, longest_default_limit)) + time_to_reset;
  }
}

void check_engines(const Card& card) {
  for (const unsigned engine : {AMDGPU_HW_IP_COMPUTE, AMDGPU_HW_IP_DMA}) {
    drm_amdgpu_info_hw_ip info{};
    check(libdrm().amdgpu_query_hw_ip_info(card.handle.get(), engine, 0, &info), "query the GPU's engines");
    if ((info.available_rings & 1) == 0) throw Error("its compute or copy engine did not start; see dmesg");
  }
}

void describe(Card& card) {
  const auto device = query<drm_amdgpu_info_device>(card, AMDGPU_INFO_DEV_INFO);
  const amd::Chip* chip = amd::find_chip(device.family, device.external_rev);
  if (chip == nullptr) throw Error(fmt::format("the GPU (family {}) is not one of gfx6 to gfx90a", device.family));
  const char* product = libdrm().amdgpu_get_marketing_name(card.handle.get());
  const auto memory = query<drm_amdgpu_memory_info>(card, AMDGPU_INFO_MEMORY);
  const bool shares_memory = (device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0;
  card.clock_hertz = 1e3 * device.gpu_counter_freq;
  card.info = {.kind = DeviceKind::drm,
               .name = fmt::format("{}, {}", product != nullptr ? product : "AMD", chip->name),
               .target = Target::parse(chip->processor),
               .compute_units = device.cu_active_number,
               .parallel_groups = device.cu_active_number,
               .memory_bytes = memory.vram.usable_heap_size + (shares_memory ? memory.gtt.usable_heap_size : 0)};

  amdgpu_gds_resource_info gds{};
  check(libdrm().amdgpu_query_gds_info(card.handle.get(), &gds), "query the GPU's GWS");
  card.info.target.gws = gds.gws_per_compute_partition >= gws_resource_count;
  if (!card.info.target.gws) {
    card.info.why_no_gws =
        fmt::format("amdgpu grants {} of the {} resources on {}; assemble the barrier include with --no-gws",
                    gds.gws_per_compute_partition, gws_resource_count, chip->processor);
  }
}

/// libdrm keeps a descriptor of its own.
Card open_amdgpu(const Node& node) {
  uint32_t major = 0;
  uint32_t minor = 0;
  amdgpu_device_handle handle = nullptr;
  check(libdrm().amdgpu_device_initialize(node.descriptor, &major, &minor, &handle), "initialise the GPU");
  Card card{{handle, libdrm().amdgpu_device_deinitialize}};
  if (minor < least_minor_version)
    throw Error(fmt::format("amdgpu {}.{} is too old; use Linux 4.17 or later", major, minor));
  describe(card);
  check_engines(card);
  read_time_limit(card);
  return card;
}

}  // namespace

std::optional<std::string> why_incompatible(const Card& card, const Target& code) {
  // The chips of gfx6, and those of gfx7, differ only in speed.
  const unsigned generation = card.processor().generation;
  if (code.processor == &card.processor() || (generation < 8 && generation == code.processor->generation)) return {};
  return fmt::format("the GPU is a {}, which cannot run code for {}", card.processor().name, code.id());
}

Card open_card(const std::optional<Target>& target) {
  std::vector<std::string> refusals;
  for (int number = first_render_node; number < first_render_node + render_node_count; ++number) {
    const std::string path = fmt::format("/dev/dri/renderD{}", number);
    const Node node(path);
    if (node.descriptor < 0) {
      if (errno != ENOENT) refusals.push_back(amd::explain_open_failure(path, errno));
    } else if (const std::string driver = node.driver(); driver == "radeon") {
      refusals.push_back(
          fmt::format("{} is driven by radeon; boot with radeon.si_support=0 radeon.cik_support=0 "
                      "amdgpu.si_support=1 amdgpu.cik_support=1",
                      path));
    } else if (driver == "amdgpu") {
      try {
        Card card = open_amdgpu(node);
        if (const auto why = target ? why_incompatible(card, *target) : std::nullopt) throw Error(*why);
        return card;
      } catch (const Error& error) {
        refusals.push_back(fmt::format("{}: {}", path, error.what()));
      }
    }
  }
  if (refusals.empty()) throw Error("no render node in /dev/dri belongs to the amdgpu driver");
  throw Error(fmt::to_string(fmt::join(refusals, "; ")));
}

}  // namespace gcnkit::drm
