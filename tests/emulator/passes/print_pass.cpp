// Compiles each kernel of a file for a device, which need not be present, and prints the code after some passes:
//
//     print_pass cpu|cuda PASSES FILE [OPTION...]
//
// PASSES is a value of GCNKIT_DUMP_AFTER; after `emit` the code is PTX or x86 assembly. By default the launch has many
// whole workgroups of 64 and distinct buffers, and the CPU has AVX-512, less what GCNKIT_CPU_FEATURES turns off.
//
//     --mcpu=gfx906, --no-gws, -DNAME=VALUE   are as for `gcnkit as`
//     --group=X[,Y[,Z]]                       sets the workgroup of kernels that require none
//     --kernel=NAME                           leaves the other kernels out
//     --lds=BYTES                             adds dynamic LDS
//     --partial                               says that the grid is no multiple of the workgroup
//     --aliased                               says that two arguments may point into one buffer
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <gcnkit/assemble.hpp>

#include "emulator/cpu/codegen.hpp"
#include "emulator/cuda/codegen.hpp"

namespace gcnkit {
namespace {

constexpr int compute_capability_of_h100 = 90;

void print_pass(const std::vector<std::string>& words) {
  if (words.size() < 3 || (words[0] != "cpu" && words[0] != "cuda")) {
    throw Error("usage: print_pass cpu|cuda PASSES FILE [OPTION...]");
  }
  AssembleOptions options;
  std::string only;
  lifter::Shape shape{.group = {64, 1, 1}, .buffers_repeat = false};
  // The CPU is not this machine's, so that a test's output is the same everywhere.
  cpu::HostTarget host = cpu::HostTarget::get();
  const char* features = std::getenv("GCNKIT_CPU_FEATURES");
  host.cpu = "x86-64-v4";
  host.features = features != nullptr ? features : "";
  for (const llvm::StringRef option : llvm::drop_begin(words, 3)) {
    const auto [name, value] = option.split('=');
    if (name == "--mcpu") {
      options.target = Target::parse(value);
    } else if (name == "--group") {
      std::vector<uint32_t> sizes;
      for (const llvm::StringRef size : llvm::split(value, ',')) sizes.push_back(std::stoul(size.str()));
      sizes.resize(3, 1);
      shape.group = {sizes[0], sizes[1], sizes[2]};
    } else if (name == "--kernel") {
      only = value;
    } else if (name == "--lds") {
      shape.lds_bytes = std::stoul(value.str());
    } else if (name == "--partial") {
      shape.whole_groups = false;
    } else if (name == "--aliased") {
      shape.buffers_repeat = true;
    } else if (name == "--no-gws") {
      options.no_gws = true;
    } else if (name.starts_with("-D")) {
      options.definitions[name.drop_front(2).str()] = value;
    } else {
      throw Error("unknown option " + option.str());
    }
  }
  setenv("GCNKIT_DUMP_AFTER", words[1].c_str(), 1);
  setenv("GCNKIT_PASS_LOG", "/dev/stdout", 1);

  const CodeObject object = assemble_file(words[2], options);
  for (const KernelInfo& kernel : object.kernels()) {
    if (!only.empty() && kernel.name != only) continue;
    lifter::Shape own = shape;
    if (const auto& group = kernel.required_group) own.group = {(*group)[0], (*group)[1], (*group)[2]};
    own.lds_bytes += kernel.descriptor.group_segment_fixed_size;
    const lifter::Source source(lifter::Program::of(object, kernel), own);
    if (words[0] == "cpu") {
      cpu::generate_object(source, host);
    } else {
      cuda::generate_ptx(source, compute_capability_of_h100);
    }
  }
}

}  // namespace
}  // namespace gcnkit

int main(int argc, char** argv) {
  try {
    gcnkit::print_pass({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
