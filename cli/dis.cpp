#include <array>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/disassemble.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

struct DisSettings {
  std::filesystem::path input;
  std::filesystem::path output = "-";
  bool raw = false;
  AssembleOptions source;
  DisassembleOptions options;
};

int run_dis(DisSettings& settings) {
  std::vector inputs{settings.input};
  collect_inputs(settings.source, inputs);
  const std::string text =
      settings.raw ? disassemble(read_file(settings.input), settings.source.target.value_or(Target()), settings.options)
                   : disassemble(assemble_file(settings.input, settings.source), settings.options);
  check_outputs(std::array{settings.output}, inputs);
  write_text(settings.output, text);
  return success;
}

}  // namespace

Command dis_command() {
  Command command{
      .name = "dis",
      .summary = "Disassemble a code object into a source that assembles back to it",
      .examples =
          "  gcnkit dis add.hsaco --addresses\n"
          "  gcnkit dis gemm.co --short -o g.s    a source to edit\n"
          "  gcnkit dis add.s -mcpu=tahiti        what the source becomes, with its waits\n"
          "  gcnkit dis code.bin --raw -mcpu=gfx803",
  };
  DisSettings& settings = command.runs(run_dis);
  command.operand("FILE", Count::one, "A code object, or a source to assemble first; - is standard input",
                  store(settings.input));
  command.option("-o,--output", "OUT", "The file to write. Default: standard output", store(settings.output));
  add_source_options(command, settings.source);
  command.flag("--raw", "Read bare machine code, with no ELF around it", settings.raw);
  command.flag("--short", "Write the short form, for editing", settings.options.short_form);
  command.flag("-a,--addresses", "Show each instruction's address and words", settings.options.addresses);
  command.flag("-l,--line-numbers", "Show source lines, where the file has them", settings.options.source_lines);
  return command;
}

}  // namespace gcnkit::cli
