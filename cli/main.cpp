#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace gcnkit::cli;
  const Command program{
      .name = "gcnkit",
      .summary = "Assembles AMD GCN kernels, and runs them on an AMD GPU, an NVIDIA GPU or the CPU.",
      .examples =
          "  gcnkit as add.s -mcpu=gfx906 -o add.hsaco\n"
          "  gcnkit run add.s --grid 256 a.npy b.npy zeros:f32:256 --print 2\n"
          "  gcnkit info\n"
          "  gcnkit run --help",
      .subcommands = {as_command(), dis_command(), run_command(), check_command(), debug_command(), stencil_command(),
                      info_command(), bench_command(), selftest_command(), exec_command(), lsp_command()},
  };
  return run_program(program, argc, argv);
}
