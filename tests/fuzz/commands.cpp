// The debugger's commands, one to a line. The first byte chooses the kernel.
#include <cstdint>
#include <ranges>
#include <string_view>

#include <gcnkit/gcnkit.hpp>

#include "tests/emulator/debug/kernels.hpp"

namespace {

using namespace gcnkit;

struct Subject {
  explicit Subject(std::string_view source) {
    const CodeObject code = assemble(source, {.target = Target::parse("gfx90a"), .facts = &options.facts});
    const Device device = Device::open({.kind = DeviceKind::cpu, .target = code.target()});
    kernel = device.load(code).kernel();
    // The last workgroup faults.
    if (!code.kernel().arguments.empty()) arguments = {device.allocate<float>(300), 5U};
  }

  DebugOptions options{.history_bytes = 1 << 16};
  std::optional<Kernel> kernel;
  std::vector<Argument> arguments;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Subject subjects[] = {Subject(test::exchange_source), Subject(test::product_source)};
  if (size == 0) return 0;
  const Subject& subject = subjects[data[0] % 2];
  const Snapshot start(subject.arguments);
  {
    Debugger debugger(*subject.kernel, {.grid = {384}}, subject.arguments, subject.options, [](std::string_view) {});
    for (const auto line :
         std::views::split(std::string_view(reinterpret_cast<const char*>(data) + 1, size - 1), '\n')) {
      try {
        debugger.execute({line.begin(), line.end()});
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a fine outcome
      }
    }
  }
  start.restore();
  return 0;
}
