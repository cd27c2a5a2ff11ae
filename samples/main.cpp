// gcnkit-sample: a subcommand for each sample.
#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/command.hpp"
#include "cli/device_options.hpp"
#include "cli/source_options.hpp"
#include "cli/values.hpp"
#include "samples/sample.hpp"

namespace {

namespace cli = gcnkit::cli;

struct Settings {
  gcnkit::DeviceOptions device;
  std::vector<uint64_t> size;
  std::filesystem::path kernel_file, input, output;
  std::optional<double> noise;
};

int run_sample(const samples::Sample& sample, const Settings& settings) {
  samples::Run run{.device = gcnkit::Device::open(settings.device),
                   .kernel_file = settings.kernel_file,
                   .input = settings.input,
                   .output = settings.output};
  if (settings.noise) run.noise = *settings.noise;
  std::ranges::copy(sample.default_size, run.size.begin());
  std::ranges::copy(settings.size, run.size.begin());
  fmt::print(stderr, "device: {}\n", cli::describe(run.device.info()));
  sample.run(run);
  fmt::print("{}", run.report);
  return cli::success;
}

cli::Command command_for(const samples::Sample& sample, Settings& settings) {
  cli::Command command{.name = std::string(sample.name), .summary = std::string(sample.summary), .action = [&] {
                         return run_sample(sample, settings);
                       }};
  if (!sample.default_size.empty()) {
    command.option("--size", std::string(sample.size_names), "Those left out keep their defaults",
                   [&](const std::string& text) {
                     settings.size = cli::parse_wholes(text, ',', 1, sample.largest_size);
                     if (settings.size.size() <= sample.default_size.size()) return;
                     throw gcnkit::Error(fmt::format("'{}' is not of the form {}", text, sample.size_names));
                   });
  }
  if (sample.run == samples::denoise) {
    command.operand("IN.png", cli::Count::optional, "Default: a noisy pattern", cli::store(settings.input));
    command.option("-o,--output", "OUT.png", "Where to write the result", cli::store(settings.output));
    command.option("--noise", "LEVELS", "The noise's standard deviation, out of 255. Default: 20",
                   cli::store(settings.noise, cli::parse_positive));
  }
  command.option("--kernel", "FILE", "Your own version of the sample's kernel file", cli::store(settings.kernel_file));
  cli::add_device_options(command, settings.device);
  cli::add_target_option(command, settings.device.target);
  return command;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  cli::Command program{
      .name = "gcnkit-sample",
      .summary = "Runs a sample kernel, and checks its result against plain C++.",
      .examples =
          "  gcnkit-sample sgemm --size 300,200,100\n"
          "  gcnkit-sample scan -mcpu=tahiti --kernel my_scan.s\n"
          "  gcnkit-sample denoise photo.png -o clean.png",
  };
  for (const samples::Sample& sample : samples::all()) program.subcommands.push_back(command_for(sample, settings));
  return cli::run_program(program, argc, argv);
}
