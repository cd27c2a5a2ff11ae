#include <memory>

#include <fmt/format.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/disassemble.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/source_options.hpp"

namespace gcnkit::cli {
namespace {

struct DisRequest {
  std::filesystem::path input;
  std::filesystem::path output = "-";
  bool raw = false;
  AssembleOptions source;
  DisassembleOptions options;
};

int run(const DisRequest& request) {
  if (std::error_code ignored; std::filesystem::equivalent(request.input, request.output, ignored)) {
    throw Error(fmt::format("the output '{}' would overwrite the input; name another", request.output.string()));
  }
  const std::string text =
      request.raw ? disassemble(read_file(request.input), request.source.target.value_or(Target()), request.options)
                  : disassemble(assemble_file(request.input, request.source), request.options);
  write_file(request.output, std::as_bytes(std::span(text)));
  return success;
}

}  // namespace

Command dis_command() {
  const auto request = std::make_shared<DisRequest>();
  Command command{
      .name = "dis",
      .summary = "Disassemble a code object into a source that assembles back to it",
      .examples =
          "  gcnkit dis add.hsaco --addresses\n"
          "  gcnkit dis add.s -mcpu=tahiti        what the source becomes, with its waits\n"
          "  gcnkit dis code.bin --raw -mcpu=gfx803",
      .action = [request] { return run(*request); },
  };
  command.operand("FILE", Count::one, "A code object, or a source to assemble first; - is standard input",
                  store(request->input));
  command.option("-o,--output", "OUT", "The file to write. Default: standard output", store(request->output));
  add_source_options(command, request->source);
  command.flag("--raw", "Read bare machine code, with no ELF around it", request->raw);
  command.flag("-a,--addresses", "Show each instruction's address and words", request->options.addresses);
  command.flag("-l,--line-numbers", "Show source lines, where the file has them", request->options.source_lines);
  return command;
}

}  // namespace gcnkit::cli
