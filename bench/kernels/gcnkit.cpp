#include <gcnkit/gcnkit.hpp>

#include "contender.hpp"

extern const std::string_view meet_code;

namespace bench {
namespace {

class GcnkitLaunch : public Launch {
 public:
  GcnkitLaunch(const gcnkit::Device& device, gcnkit::Kernel kernel, const Problem& problem)
      : device_(device),
        kernel_(std::move(kernel)),
        options_{
            .grid = {problem.grid.groups[0] * problem.grid.group[0], problem.grid.groups[1] * problem.grid.group[1]},
            .group = {problem.grid.group[0], problem.grid.group[1]}},
        output_(device.allocate_bytes(problem.output.bytes)),
        arguments_{output_} {
    for (const auto& argument : problem.arguments) std::visit([&](const auto& value) { add(value); }, argument);
  }

  std::optional<double> run() override {
    const gcnkit::Seconds time = kernel_.launch_with(options_, arguments_).wait();
    return device_.info().kind == gcnkit::DeviceKind::cpu ? std::nullopt : std::optional(time.count());
  }

  void write_output(std::span<const std::byte> bytes) override { output_.write_bytes(bytes); }
  void read_output(std::span<std::byte> bytes) override { output_.read_bytes(bytes); }

 private:
  void add(const auto& value) { arguments_.emplace_back(value); }

  void add(const Input& input) {
    const gcnkit::RawBuffer buffer = device_.allocate_bytes(input.bytes);
    buffer.write_bytes({static_cast<const std::byte*>(input.data.get()), input.bytes});
    add(buffer);
  }

  gcnkit::Device device_;
  gcnkit::Kernel kernel_;
  gcnkit::LaunchOptions options_;
  gcnkit::RawBuffer output_;
  std::vector<gcnkit::Argument> arguments_;
};

}  // namespace

Contender gcnkit_contender(const gcnkit::Device& device, std::string_view code) {
  const auto load = [&](std::string_view object) {
    const auto bytes = std::as_bytes(std::span(object));
    return device.load(gcnkit::CodeObject({bytes.begin(), bytes.end()}));
  };
  return [device, suite = load(code), meet = load(meet_code)](const std::string& kernel, const Problem& problem) {
    return std::make_unique<GcnkitLaunch>(device, (problem.has_grid_barrier ? meet : suite).kernel(kernel), problem);
  };
}

}  // namespace bench
