// Runs piglit's OpenCL program tests where they lie. scripts/piglit fetches them and calls this.
#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include <gcnkit/files.hpp>
#include <gcnkit/gcnkit.hpp>

#include "tests/emulator/piglit/cases.hpp"

namespace gcnkit::piglit {
namespace {

namespace fs = std::filesystem;

std::string text_of(const fs::path& path) {
  const auto bytes = read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

unsigned dimensions_of(const Section& test) {
  return test.get("dimensions").empty() ? 1 : std::stoi(test.get("dimensions"));
}

/// The sizes past the test's dimensions do not count.
Dim3 sizes(const Section& test, const std::string& key, uint32_t fallback) {
  std::array<uint32_t, 3> values{fallback, fallback, fallback};
  std::istringstream stream(test.get(key));
  for (unsigned axis = 0; axis < dimensions_of(test) && !stream.eof() && !test.get(key).empty(); ++axis) {
    stream >> values.at(axis);
  }
  return {values[0], values[1], values[2]};
}

CodeObject compile(const fs::path& path, const Section& config, const Target& target) {
  AssembleOptions options{.target = target, .compiler_options = {"-w"}};
  std::istringstream words(config.get("build_options"));
  for (std::string word; words >> word;) options.compiler_options.push_back(word);
  if (config.get("clc_version_min") == "20") options.compiler_options.emplace_back("-cl-std=CL2.0");
  const std::string other = config.get("program_source_file");
  return assemble(text_of(other.empty() ? path : path.parent_path() / other), options,
                  fs::path(path).replace_extension(".cl").string());
}

/// A few tests run past the end of a buffer, which a driver's whole pages let pass.
constexpr size_t spare_bytes = 4096;

/// A failure for which the test, or the code that clang made of it, is to blame.
struct Excuse {
  std::string_view file, symptom, cause;
};

constexpr Excuse excuses[] = {
    {"builtin-float-lgamma", "is inf, not nan", "the test expects NaN for lgamma(0), which is infinite"},
    {"builtin-float-tgamma", "is inf, not nan", "the test expects NaN for tgamma(0), which is infinite"},
    {"builtin-float-pow-", "is 0, not inf", "the test expects infinity for pow(2147483647, -inf), which is 0"},
    {"builtin-float-copysign", "is 4, not nan", "the test expects NaN for copysign(-4, NaN), which is 4"},
    {"builtin-float-fmod", "is 3, not nan", "the test expects NaN for fmod(3, inf), which is 3"},
    {"fdiv-modifiers", "value 10 of argument 0 is inf, not nan", "the test expects NaN for 4 / 0"},
    {"call-clobbers-amdgcn", "not -1412623820",
     "the test keeps a value in s40 across a call, and clang 22 does not save it"},
    {"program-tester-check-local-size", "a workgroup of kernel",
     "the test asks for an impossible workgroup, to be skipped"},
};

/// Returns what went wrong, if anything did.
std::optional<std::string> run_case(const Device& device, const Module& module, const Section& test, bool checks) {
  const Kernel kernel = module.kernel(test.get("kernel_name"));
  std::map<unsigned, Argument> arguments;
  for (const auto* lines : {&test.inputs, &test.outputs}) {
    for (const std::string& line : *lines) {
      const Values values(line);
      if (arguments.contains(values.position)) continue;
      if (!values.is_buffer) {
        arguments.emplace(values.position, Argument::Value{values.bytes, std::nullopt});
      } else if (kernel.info().arguments.at(values.position).kind == ArgumentInfo::Kind::dynamic_lds) {
        arguments.emplace(values.position, Lds{static_cast<uint32_t>(values.bytes.size())});
      } else {
        const RawBuffer buffer = device.allocate_bytes(values.bytes.size() + spare_bytes);
        if (lines == &test.inputs) buffer.write_bytes(values.bytes);
        arguments.emplace(values.position, buffer);
      }
    }
  }
  std::vector<Argument> in_order;
  for (const auto& [position, argument] : arguments) in_order.push_back(argument);
  // Some tests that name no workgroup size have all their work-items share one local variable.
  const Dim3 unnamed = kernel.info().descriptor.group_segment_fixed_size != 0 ? Dim3() : default_group;
  const LaunchOptions options{.grid = sizes(test, "global_size", 1),
                              .group = test.get("local_size").empty() ? unnamed : sizes(test, "local_size", 1),
                              .timeout = Seconds(60),
                              .global_offset = sizes(test, "global_offset", 0),
                              .dimensions = dimensions_of(test)};
  if (!checks) {
    kernel.launch_with(options, in_order).wait();
  } else if (const auto findings = check(kernel, options, in_order); !findings.empty()) {
    return to_string(findings.front());
  }
  for (const std::string& line : test.outputs) {
    const Values expected(line);
    std::vector<std::byte> actual(expected.bytes.size());
    std::get<RawBuffer>(arguments.at(expected.position).content).read_bytes(actual);
    if (auto difference = expected.difference_from(actual)) return difference;
  }
  return std::nullopt;
}

class Suite {
 public:
  Suite(const Target& target, std::string_view device)
      : target_(target),
        checks_(device == "check"),
        device_(Device::open({.kind = checks_ ? DeviceKind::cpu : parse_device_kind(device), .target = target})) {}

  void run_file(const fs::path& path) {
    const Header header(text_of(path));
    if (header.tests.empty()) return;
    if (!header.config.get("need_image_support").empty()) return leave_out(path, header, "it needs images");
    std::optional<Module> module;
    try {
      module = device_.load(compile(path, header.config, target_));
    } catch (const SourceError& error) {
      const std::string_view message = error.what();
      const size_t start = std::min(message.find("error: "), message.size());
      return leave_out(
          path, header,
          fmt::format("it does not compile: {}", message.substr(start, message.find('\n', start) - start)));
    }
    for (const Section& test : header.tests) {
      std::optional<std::string> fault;
      try {
        fault = run_case(device_, *module, test, checks_);
      } catch (const std::exception& error) {
        fault = error.what();
      }
      if (fault) {
        fail(path.filename(), test, *fault);
      } else {
        ++passed_;
      }
    }
    std::fflush(stdout);
  }

  bool report() const {
    fmt::print("{} on {}: {} passed, {} failed, {} excused, {} left out\n", target_.id(), name_of(device_.info().kind),
               passed_, failed_, excused_, left_out_);
    return failed_ == 0 && passed_ != 0;
  }

 private:
  void fail(const std::string& file, const Section& test, const std::string& fault) {
    const auto* excuse = std::ranges::find_if(excuses, [&](const Excuse& each) {
      return file.starts_with(each.file) && (test.get("name") + ": " + fault).find(each.symptom) != std::string::npos;
    });
    const bool is_excused = excuse != std::end(excuses);
    ++(is_excused ? excused_ : failed_);
    fmt::print("{} {} {} ({}): {}\n", is_excused ? "excused" : "FAILED", target_.id(), file, test.get("name"),
               is_excused ? excuse->cause : fault);
  }

  void leave_out(const fs::path& path, const Header& header, std::string_view why) {
    left_out_ += header.tests.size();
    fmt::print("left out {} {} ({} cases): {}\n", target_.id(), path.filename().string(), header.tests.size(), why);
  }

  Target target_;
  bool checks_;
  Device device_;
  size_t passed_ = 0, failed_ = 0, excused_ = 0, left_out_ = 0;
};

}  // namespace
}  // namespace gcnkit::piglit

int main(int argc, char** argv) try {
  using namespace gcnkit;
  if (argc < 4) throw Error("usage: piglit_runner TARGET DEVICE FILE...");
  piglit::Suite suite(Target::parse(argv[1]), argv[2]);
  for (int i = 3; i < argc; ++i) suite.run_file(argv[i]);
  return suite.report() ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
