#include "tests/emulator/instructions/check.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

#include "asm/isa/decode.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::test {
namespace {

using Batch = std::vector<const Check*>;

constexpr unsigned row_bytes = 4 * wave_size;  // one register of every lane

// The arguments are the inputs, the outputs and the memory. s[48:51] and s[52:55] describe the first two.
constexpr std::string_view frame = R"(
.p2align 8
k:
{start}
  s_waitcnt lgkmcnt(0)
  s_mov_b64 s[48:49], s[56:57]
  s_mov_b64 s[52:53], s[58:59]
  s_mov_b64 s[40:41], s[60:61]
  s_mov_b64 s[44:45], s[60:61]
  s_and_b32 s45, s45, 0xffff
  s_and_b32 s49, s49, 0xffff
  s_and_b32 s53, s53, 0xffff
  s_mov_b32 s46, 4096
  s_mov_b32 s47, 0x27fac
  s_mov_b32 s50, -1
  s_mov_b32 s51, s47
  s_mov_b64 s[54:55], s[50:51]
  v_lshlrev_b32 v128, 2, v0
{body}
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr {vgprs}
  .amdhsa_next_free_sgpr 72
  .amdhsa_group_segment_fixed_size 4096
  .amdhsa_private_segment_fixed_size 64
  .amdhsa_user_sgpr_queue_ptr 1
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  {settings}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 32, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 4096, .private_segment_fixed_size: 64, .sgpr_count: 72, .vgpr_count: 132,
     .max_flat_workgroup_size: 64, .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}},
     {{.offset: 8, .size: 8, .value_kind: global_buffer}}, {{.offset: 16, .size: 8, .value_kind: global_buffer}}]}}
.end_amdgpu_metadata
)";

// Where the kernel sets its scratch up itself, s[64:67] describes it, and s[68:69] points to the queue.
constexpr std::string_view start_with_scratch = R"(
  s_load_dwordx8 s[56:63], s[6:7], 0
  s_add_u32 s0, s0, s11
  s_addc_u32 s1, s1, 0
  s_mov_b64 s[64:65], s[0:1]
  s_mov_b64 s[66:67], s[2:3]
  s_mov_b64 s[68:69], s[4:5]
)";
constexpr std::string_view scratch_settings = R"(
  .amdhsa_user_sgpr_private_segment_buffer 1
  .amdhsa_user_sgpr_flat_scratch_init 1
  .amdhsa_system_sgpr_private_segment_wavefront_offset 1
)";

std::vector<Batch> batches_of(const Checks& checks) {
  constexpr size_t most = 16;
  std::map<std::string, std::vector<Batch>> by_kernel;
  for (const Check& check : checks) {
    auto& batches = by_kernel[check.target + check.settings];
    if (batches.empty() || batches.back().size() == most) batches.emplace_back();
    batches.back().push_back(&check);
  }
  std::vector<Batch> all;
  for (const auto& [key, batches] : by_kernel) all.insert(all.end(), batches.begin(), batches.end());
  return all;
}

std::string transfer(const char* operation, unsigned first, size_t count, unsigned descriptor, size_t& row) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    text += fmt::format("s_mov_b32 s70, {}\nbuffer_{}_dword v{}, v128, s[{}:{}], s70 offen\n", row_bytes * row++,
                        operation, first + i, descriptor, descriptor + 3);
  }
  return text;
}

CodeObject kernel_of(const Batch& batch) {
  const Target target = Target::parse(batch[0]->target);
  const Processor& processor = *target.processor;
  std::string body;
  size_t input_row = 0, output_row = 0;
  for (const Check* check : batch) {
    std::string code = check->code;
    for (size_t at = 0; (at = code.find(" / ")) != std::string::npos;) code.replace(at, 3, "\n");
    body += transfer("load", 16, check->inputs(0).size(), 48, input_row) + "s_mov_b32 m0, -1\ns_waitcnt 0\n" + code;
    body += "\ns_waitcnt 0\ns_mov_b64 exec, -1\n" + transfer("store", 32, check->expected(0).size(), 52, output_row);
  }
  std::string start = "s_load_dwordx8 s[56:63], s[2:3], 0";
  std::string settings = batch[0]->settings + (processor.unified_vgprs ? "\n.amdhsa_accum_offset 132" : "");
  if (has(processor, Feature::architected_scratch)) {
    settings += "\n.amdhsa_enable_private_segment 1";
  } else {
    start = start_with_scratch;
    settings += scratch_settings;
    if (has(processor, Feature::absolute_flat_scratch)) {
      start += "s_add_u32 flat_scratch_lo, s8, s11\ns_addc_u32 flat_scratch_hi, s9, 0";
    }
  }
  return assemble(fmt::format(frame, fmt::arg("start", start), fmt::arg("body", body),
                              fmt::arg("vgprs", processor.unified_vgprs ? 264 : 132), fmt::arg("settings", settings)),
                  {.target = target});
}

Words inputs_of(const Batch& batch) {
  Words rows;
  for (const Check* check : batch) {
    const size_t first = rows.size();
    rows.resize(first + wave_size * check->inputs(0).size());
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      const Words words = check->inputs(lane);
      for (size_t i = 0; i < words.size(); ++i) rows.at(first + wave_size * i + lane) = words[i];
    }
  }
  rows.push_back(0);
  return rows;
}

/// GCNKIT_TEST_SHARD=I/N runs every Nth kernel from the Ith, since compiling them all for a GPU takes long.
std::pair<unsigned, unsigned> own_shard() {
  const char* asked = std::getenv("GCNKIT_TEST_SHARD");
  const std::string shard = asked != nullptr ? asked : "0/1";
  return {std::stoul(shard), std::stoul(shard.substr(shard.find('/') + 1))};
}

void compare(const Check& check, std::span<const uint32_t> rows, const Device& device) {
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const Expectations expected = check.expected(lane);
    for (size_t i = 0; i < expected.size(); ++i) {
      const uint32_t got = rows[wave_size * i + lane] & expected[i].mask, wanted = expected[i].value & expected[i].mask;
      if (std::max(got, wanted) - std::min(got, wanted) <= expected[i].slack) continue;
      FAIL() << fmt::format("{} on {}: {}\nv{} of lane {} is {:#x}, not {:#x}; inputs {:#x}", check.target,
                            name_of(device.info().kind), check.code.substr(0, 400), 32 + i, lane, got, wanted,
                            fmt::join(check.inputs(lane), " "));
    }
  }
}

}  // namespace

const std::vector<Device>& emulating_devices() {
  static const std::vector<Device> usable = [] {
    std::vector<Device> found;
    for (const DeviceStatus& status : Device::survey()) {
      if (status.info && (status.kind == DeviceKind::cuda || status.kind == DeviceKind::cpu)) {
        found.push_back(Device::open({.kind = status.kind}));
      }
    }
    return found;
  }();
  return usable;
}

void expect_to_hold(const Checks& checks) {
  ASSERT_FALSE(checks.empty());
  const auto [shard, shards] = own_shard();
  for (unsigned number = 0; const Batch& batch : batches_of(checks)) {
    if (number++ % shards != shard) continue;
    const CodeObject code = kernel_of(batch);
    size_t outputs = 1;
    for (const Check* check : batch) outputs += wave_size * check->expected(0).size();
    for (const Device& device : emulating_devices()) {
      const auto results = device.allocate<uint32_t>(outputs);
      const LaunchOptions options{.grid = {wave_size}, .group = {wave_size}, .timeout = Seconds(60)};
      device.load(code)
          .kernel()
          .launch(options, device.upload(inputs_of(batch)), results, device.allocate_bytes(4096))
          .wait();
      const Words rows = results.download();
      size_t first = 0;
      for (const Check* check : batch) {
        compare(*check, std::span(rows).subspan(first), device);
        first += wave_size * check->expected(0).size();
      }
    }
  }
}

std::vector<CodeObject> kernels_of(const Checks& checks) {
  std::vector<CodeObject> kernels;
  for (const Batch& batch : batches_of(checks)) kernels.push_back(kernel_of(batch));
  return kernels;
}

std::string target_with(std::string_view name) {
  static const auto targets = [] {
    std::map<std::string_view, std::string> first;
    for (const char* target : {"gfx900", "gfx90a", "gfx803", "gfx701", "gfx908", "gfx600", "gfx942", "gfx950"}) {
      for (const isa::Opcode* opcode : isa::opcodes(*Target::parse(target).processor)) {
        first.emplace(opcode->name, target);
      }
    }
    return first;
  }();
  if (!targets.contains(name)) throw Error(fmt::format("no processor has {}", name));
  return targets.at(name);
}

}  // namespace gcnkit::test
