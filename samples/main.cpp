// gcnkit-sample: a subcommand for each sample.
#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>

#include "sample.hpp"

namespace {

namespace cli = gcnkit::cli;

struct Sample {
  std::string name;
  std::string summary;
  std::string size_names;
  std::vector<uint32_t> default_size;
  uint32_t largest_size;  ///< that keeps the kernel's byte offsets within 32 bits
  void (*run)(samples::Run&);
  bool takes_picture = false;
  std::string_view default_target{};  ///< for a device that runs any
};

const Sample all_samples[] = {
    {"sgemm", "A matrix product, in tiles of LDS", "M,N,K", {512, 512, 512}, 16384, samples::sgemm},
    {"gemm", "A tuned f16 matrix product, with MFMA", "M,N,K", {512, 512, 512}, 16384, samples::gemm, false, "gfx942"},
    {"shared", "A shared sum, and LDS addresses with constant offsets", "", {}, 0, samples::shared},
    {"nbody",
     "Gravity in tiles, with all the time steps in one launch",
     "BODIES,STEPS",
     {2048, 10},
     1 << 20,
     samples::nbody},
    {"scan", "Scans and segmented scans of a wave, a workgroup and the grid", "N", {1 << 20}, 1 << 28, samples::scan},
    {"transpose",
     "A transpose, with and without bank conflicts",
     "WIDTH,HEIGHT",
     {2048, 2048},
     16384,
     samples::transpose},
    {"denoise", "Non-local-means denoising of a picture", "WIDTH,HEIGHT", {320, 200}, 16384, samples::denoise, true},
    {"transform", "A 4x4 matrix, loaded once a workgroup or once a wave", "N", {8192}, 1 << 26, samples::transform},
    {"cal", "The slots, shared registers and kernel arrays of the RV770", "WORKGROUPS", {10}, 4096, samples::cal},
    {"jacobi", "A persistent solver in OpenCL C", "WIDTH,HEIGHT,SWEEPS", {256, 128, 10000}, 1 << 15, samples::jacobi},
};

struct Settings {
  gcnkit::DeviceOptions device;
  std::vector<uint64_t> size;
  std::filesystem::path kernel_file, input, output;
  std::optional<double> noise;
};

gcnkit::Device open_device(const Sample& sample, gcnkit::DeviceOptions options) {
  gcnkit::Device device = gcnkit::Device::open(options);
  const gcnkit::DeviceKind kind = device.info().kind;
  const bool is_amd = kind == gcnkit::DeviceKind::rocr || kind == gcnkit::DeviceKind::drm;
  if (options.target || sample.default_target.empty() || is_amd) return device;
  options.target = gcnkit::Target::parse(sample.default_target);
  return gcnkit::Device::open(options);
}

int run_sample(const Sample& sample, const Settings& settings) {
  samples::Run run{.device = open_device(sample, settings.device),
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

cli::Command command_for(const Sample& sample, Settings& settings) {
  cli::Command command{.name = sample.name, .summary = sample.summary};
  command.action = [&] { return run_sample(sample, settings); };
  if (!sample.default_size.empty()) {
    command.option("--size", sample.size_names, "Those left out keep their defaults", [&](const std::string& text) {
      settings.size = cli::parse_wholes(text, ',', 1, sample.largest_size);
      if (settings.size.size() <= sample.default_size.size()) return;
      throw gcnkit::Error(fmt::format("'{}' is not of the form {}", text, sample.size_names));
    });
  }
  if (sample.takes_picture) {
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
  for (const Sample& sample : all_samples) program.subcommands.push_back(command_for(sample, settings));
  return cli::run_program(program, argc, argv);
}
