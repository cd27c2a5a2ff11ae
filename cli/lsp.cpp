#include <unistd.h>

#include <gcnkit/language_server.hpp>
#include <gcnkit/model.hpp>

#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

std::string cost_text(const Processor& processor, std::string_view mnemonic) {
  const std::optional<InstructionCost> cost = instruction_cost(processor, mnemonic);
  return cost ? describe(*cost) : "";
}

/// The protocol fixes both statuses.
int run_lsp(const AssembleOptions& options) { return serve_language(stdin, STDOUT_FILENO, options, cost_text) ? 0 : 1; }

}  // namespace

Command lsp_command() {
  Command command{
      .name = "lsp",
      .summary = "Serve an editor, by the Language Server Protocol on standard input and output",
      .examples = "  gcnkit lsp -mcpu=gfx942 -I include      as the editor's command for GCN assembly",
  };
  add_source_options(command, command.runs(run_lsp));
  command.option("--stdio", "", "Accepted, since some editors add it", [](const std::string&) {});
  return command;
}

}  // namespace gcnkit::cli
