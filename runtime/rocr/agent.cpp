#include "runtime/rocr/agent.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <optional>

#include <fmt/format.h>

#include "runtime/amd/chips.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::rocr {
namespace {

using Name = std::array<char, 64>;

template <class T>
T attribute_of(hsa_agent_t agent, int attribute) {
  T value{};
  hsa().check(hsa().hsa_agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value), "query an agent");
  return value;
}

template <class T>
T attribute_of(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
  T value{};
  hsa().check(hsa().hsa_amd_memory_pool_get_info(pool, attribute, &value), "query a memory pool");
  return value;
}

/// The handles that one of ROCr's iterating functions offers.
template <class Handle, class Iterate>
std::vector<Handle> collect(Iterate iterate) {
  const auto append = [](Handle handle, void* list) {
    static_cast<std::vector<Handle>*>(list)->push_back(handle);
    return HSA_STATUS_SUCCESS;
  };
  std::vector<Handle> handles;
  hsa().check(iterate(+append, &handles), "list what ROCr offers");
  return handles;
}

std::vector<hsa_agent_t> agents_of_type(hsa_device_type_t type) {
  auto agents = collect<hsa_agent_t>(hsa().hsa_iterate_agents);
  std::erase_if(agents,
                [&](auto agent) { return attribute_of<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE) != type; });
  return agents;
}

std::optional<hsa_amd_memory_pool_t> find_pool(hsa_agent_t agent, hsa_amd_memory_pool_global_flag_t flag) {
  const auto pools = collect<hsa_amd_memory_pool_t>(std::bind_front(hsa().hsa_amd_agent_iterate_memory_pools, agent));
  for (const hsa_amd_memory_pool_t pool : pools) {
    if (attribute_of<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) == HSA_AMD_SEGMENT_GLOBAL &&
        attribute_of<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED) &&
        (attribute_of<uint32_t>(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & flag) != 0) {
      return pool;
    }
  }
  return std::nullopt;
}

/// The part of the ISA's name that follows the triple, as in "amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-".
std::string target_id_of(hsa_agent_t gpu) {
  const auto isa = attribute_of<hsa_isa_t>(gpu, HSA_AGENT_INFO_ISA);
  uint32_t length = 0;
  hsa().check(hsa().hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length), "query a GPU's ISA");
  std::vector<char> name(length + 1);
  hsa().check(hsa().hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name.data()), "query a GPU's ISA");
  const std::string_view text = name.data();
  return std::string(text.substr(text.find("--") + 2));
}

/// libhsakmt has grown this struct without a new soname. Only the fields up to EngineId have kept their places.
std::optional<HsaNodeProperties> node_of(hsa_agent_t gpu) {
  struct {
    HsaNodeProperties known;
    std::array<std::byte, 4096> room_to_grow;
  } node{};
  const auto id = attribute_of<uint32_t>(gpu, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID);
  if (hsa().get_node_properties == nullptr || hsa().get_node_properties(id, &node.known) != HSAKMT_STATUS_SUCCESS) {
    return {};
  }
  return node.known;
}

std::string explain_missing_gws(const Processor& processor, const std::optional<HsaNodeProperties>& node) {
  const std::string way_out = fmt::format("use --device drm, or {}", amd::way_round_gws);
  if (!amd::family_of(processor).kfd.gws) return fmt::format("KFD grants none before gfx9; {}", way_out);
  const std::string firmware = node ? fmt::format(" (version {} here)", unsigned{node->EngineId.ui32.uCode}) : "";
  return fmt::format(
      "KFD grants it only with recent MEC firmware{} and the hardware scheduler; update firmware-amd-graphics, {}",
      firmware, way_out);
}

DeviceInfo describe(hsa_agent_t gpu, const Target& target) {
  const auto node = node_of(gpu);
  DeviceInfo info{.kind = DeviceKind::rocr, .target = target};
  info.name = attribute_of<Name>(gpu, HSA_AMD_AGENT_INFO_PRODUCT_NAME).data();
  if (info.name.empty()) info.name = target.processor->name;
  if (node) info.name += fmt::format(", {} x {} CUs", node->NumShaderBanks, node->NumCUPerArray);
  info.compute_units = attribute_of<uint32_t>(gpu, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
  amd::complete_description(info);
  info.target.gws = attribute_of<bool>(gpu, HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES);
  if (!info.target.gws) info.why_no_gws = explain_missing_gws(*target.processor, node);
  return info;
}

/// ROCr applies HSA_CU_MASK to each new queue, and tells of it only there.
unsigned count_unmasked(hsa_agent_t gpu, unsigned compute_units) {
  const char* skips_mask = std::getenv("HSA_CU_MASK_SKIP_INIT");
  if (std::getenv("HSA_CU_MASK") == nullptr || (skips_mask != nullptr && std::string_view(skips_mask) == "1")) {
    return compute_units;
  }
  hsa_queue_t* queue = nullptr;
  hsa().check(hsa().hsa_queue_create(gpu, attribute_of<uint32_t>(gpu, HSA_AGENT_INFO_QUEUE_MIN_SIZE),
                                     HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue),
              "create a queue");
  std::vector<uint32_t> mask(compute_units / 32 + 1);
  const hsa_status_t status = hsa().hsa_amd_queue_cu_get_mask(queue, 32 * mask.size(), mask.data());
  hsa().hsa_queue_destroy(queue);
  hsa().check(status, "read a queue's CU mask");
  return std::transform_reduce(mask.begin(), mask.end(), 0, std::plus(), std::popcount<uint32_t>);
}

Agent make_agent(hsa_agent_t gpu, const DeviceInfo& info) {
  for (const hsa_agent_t host : agents_of_type(HSA_DEVICE_TYPE_CPU)) {
    const auto pool = find_pool(host, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    if (!pool) continue;
    Agent agent{.gpu = gpu, .host = host, .host_pool = *pool, .info = info};
    // An APU may have no memory of its own.
    agent.device_pool = find_pool(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED).value_or(*pool);
    agent.info.memory_bytes = attribute_of<size_t>(agent.device_pool, HSA_AMD_MEMORY_POOL_INFO_SIZE);
    agent.unmasked_compute_units = count_unmasked(gpu, info.compute_units);
    return agent;
  }
  throw Error(ErrorCode::driver, "ROCr offers no memory for kernel arguments");
}

}  // namespace

std::vector<hsa_agent_t> gpu_agents() {
  auto gpus = agents_of_type(HSA_DEVICE_TYPE_GPU);
  if (!gpus.empty()) return gpus;
  const char* visible = std::getenv("ROCR_VISIBLE_DEVICES");
  throw Error(ErrorCode::no_device, visible != nullptr
                                        ? fmt::format("ROCr shows no GPU, with ROCR_VISIBLE_DEVICES={}", visible)
                                        : "ROCr finds no GPU that it supports; MI300 needs ROCm 6, and MI350 ROCm 7");
}

Agent find_agent(const DeviceOptions& options) {
  const hsa_agent_t gpu = gpu_agents().at(options.index.value_or(0));
  const std::string id = target_id_of(gpu);
  const auto processor = std::ranges::find(processors(), id.substr(0, id.find(':')), &Processor::name);
  if (processor == processors().end() || !amd::family_of(*processor).kfd.supported) {
    throw Error(ErrorCode::unsupported, fmt::format("the GPU is a {}, and this device is for gfx8 to gfx950", id));
  }
  const DeviceInfo info = describe(gpu, Target::parse(id));
  amd::check_compatible(info.target, options.target);
  return make_agent(gpu, info);
}

}  // namespace gcnkit::rocr
