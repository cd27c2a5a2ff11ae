#include "tests/emulator/check/shipped.hpp"

namespace gcnkit::test {

// Each takes several workgroups through several barriers, at a size that leaves some lanes idle.
const std::vector<Shipped>& shipped_files() {
  static const std::vector<Shipped> files{
      {"kernels/vector_add.s", {2}, {{"n", 500}}},
      {"kernels/wave_plain.s",
       {3},
       {{"row_bytes", 400},
        {"field_bytes", 8000},
        {"steps", 3},
        {"first", 0},
        {"spacing", 1024},
        {"stride", 3072},
        {"extent", 8000}}},
      {"kernels/bench/barriers.s", {3}, {{"turns", 4}}, {}, {"group_turns", "group_alone"}},
      {"kernels/bench/instructions.s", {2}, {{"turns", 2}}},
      {"kernels/bench/memory.s",
       {2},
       {{"turns", 2}, {"stride", 3}, {"mask", 7}, {"bytes", 16384}, {"step", 192}, {"apart", 1}},
       {},
       {"lds_latency", "global_latency"}},
      {.file = "kernels/bench/occupancy.s", .groups = {2}, .fill = 0xff},
      {"samples/cal/cal.s", {3}},
      {"samples/denoise/denoise.s", {2}, {{"width", 20}, {"height", 13}, {"falloff", -1}}},
      {.file = "samples/gemm/gemm.s",
       .groups = {1},
       .numbers = {{"m", 128}, {"n", 128}, {"k", 192}},
       .needs_mfma = true},
      {"samples/jacobi/jacobi.cl", {2, 2}, {{"width", 140}, {"height", 13}, {"most_sweeps", 5}, {"tolerance", -1}}},
      {"samples/nbody/nbody.s", {2}, {{"n", 300}, {"steps", 3}, {"dt", 1}, {"softening", 1}}},
      {"samples/scan/scan.s", {66}, {{"n", 1400}, {"tiles", 2}}, {{"SEGMENTED", "0"}}},
      {"samples/scan/scan.s", {66}, {{"n", 1400}, {"tiles", 2}}, {{"SEGMENTED", "1"}}},
      {"samples/sgemm/sgemm.s", {2, 1}, {{"m", 50}, {"n", 70}, {"k", 37}}},
      {"samples/shared/shared.s", {1}},
      {"samples/transform/transform.s", {2}, {{"n", 300}}},
      {"samples/transpose/transpose.s", {2, 2}, {{"width", 50}, {"height", 40}}},
      {"tests/emulator/check/primitives.s", {4}, {{"rounds", 7}}},
      {.file = "tests/samples/includes.s",
       .groups = {3},
       .numbers = {{"rounds", 3}, {"active", 0x7a7c16}, {"condition", 1}, {"absent", 3}, {"steps", 4}},
       .single = {"lanes"},
       .needs_gws = true},
  };
  return files;
}

CodeObject Shipped::assemble(const std::string& target, bool no_gws, CheckOptions& options) const {
  return assemble_file(
      GCNKIT_SOURCE_DIR "/" + file,
      {.target = Target::parse(target), .no_gws = no_gws, .definitions = definitions, .facts = &options.facts});
}

std::string Shipped::report(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) const {
  static const auto device = Device::open({.kind = DeviceKind::cpu});
  const std::vector<uint8_t> contents(size_t{1} << 16, fill);
  std::vector<Argument> arguments;
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (parameter.kind == ArgumentInfo::Kind::buffer) arguments.emplace_back(device.upload(contents));
    if (parameter.kind == ArgumentInfo::Kind::value) arguments.emplace_back(numbers.at(parameter.name));
  }
  const auto [x, y, z] = kernel.required_group.value_or(std::array{192U, 1U, 1U});
  const Dim3 count = single.contains(kernel.name) ? Dim3{} : groups;
  const LaunchOptions launch{.grid = {x * count.x, y * count.y, z}, .group = {x, y, z}, .timeout = Seconds(30)};
  std::string text;
  for (const Finding& finding : check(device.load(code).kernel(kernel.name), launch, arguments, options)) {
    text += to_string(finding);
  }
  return text;
}

}  // namespace gcnkit::test
