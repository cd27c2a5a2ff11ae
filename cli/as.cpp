#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/source_options.hpp"

namespace gcnkit::cli {
namespace {

namespace fs = std::filesystem;

struct AsRequest {
  fs::path input;
  fs::path output;
  fs::path dependency_file;
  fs::path listing_file;
  bool dependencies = false;
  bool raw = false;
  bool ignored = false;
  AssembleOptions options;
};

std::string escape_for_make(const fs::path& path) {
  std::string text;
  for (const char c : path.string()) {
    if (c == ' ' || c == '#') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

void write_rule(const AsRequest& request, const std::vector<fs::path>& inputs) {
  std::string rule = escape_for_make(request.output) + ":";
  for (const fs::path& input : inputs) rule += " " + escape_for_make(input);
  rule += '\n';
  write_file(request.dependency_file, std::as_bytes(std::span(rule)));
}

std::span<const std::byte> machine_code(const CodeObject& object) {
  const auto text = std::ranges::find_if(object.sections(), &SectionInfo::executable);
  if (text == object.sections().end()) return {};
  return object.image().subspan(text->address, text->size);
}

void choose_file_names(AsRequest& request) {
  const fs::path stem = request.input == "-" ? "a" : request.input.filename();
  if (request.output.empty()) request.output = fs::path(stem).replace_extension(request.raw ? ".bin" : ".hsaco");
  if (request.dependencies && request.dependency_file.empty()) {
    request.dependency_file = fs::path(request.output == "-" ? stem : request.output).replace_extension(".d");
  }
}

int run(AsRequest& request) {
  choose_file_names(request);
  std::vector<fs::path> inputs;
  request.options.on_dependency = [&](const fs::path& path) {
    if (std::ranges::find(inputs, path) == inputs.end()) inputs.push_back(path);
  };
  std::string listing;
  if (!request.listing_file.empty()) request.options.on_listing = [&](std::string_view text) { listing = text; };
  const CodeObject object = assemble_file(request.input, request.options);
  for (const fs::path& output : {request.output, request.dependency_file, request.listing_file}) {
    std::error_code ignored;
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return fs::equivalent(input, output, ignored); })) {
      throw Error(fmt::format("the output '{}' would overwrite an input; name another", output.string()));
    }
  }
  if (!request.dependency_file.empty()) write_rule(request, inputs);
  if (!request.listing_file.empty()) write_file(request.listing_file, std::as_bytes(std::span(listing)));
  write_file(request.output, request.raw ? machine_code(object) : object.bytes());
  return success;
}

unsigned parse_version(const std::string& text) {
  if (text != "4" && text != "5" && text != "6") throw Error(fmt::format("expected 4, 5 or 6, not '{}'", text));
  return std::stoi(text);
}

}  // namespace

Command as_command() {
  const auto request = std::make_shared<AsRequest>();
  Command command{
      .name = "as",
      .summary = "Assemble a source into an HSA code object",
      .examples =
          "  gcnkit as add.s                      writes add.hsaco, for gfx900\n"
          "  gcnkit as add.s -mcpu=tahiti -D ROWS=4 -o add.co\n"
          "  echo s_endpgm | gcnkit as - --raw -o - | xxd",
      .action = [request] { return run(*request); },
  };
  command.operand("FILE", Count::one, "Assembly (.s) or OpenCL C (.cl); - is standard input", store(request->input));
  command.option("-o,--output", "OUT", "The file to write; - is standard output. Default: FILE's name with .hsaco",
                 store(request->output));
  add_source_options(command, request->options);
  command.flag("--raw", "Write bare machine code, with no ELF around it", request->raw);
  command.option("--listing", "PATH",
                 "Write each instruction as it was encoded, marking the inserted ones; - is standard output",
                 store(request->listing_file));
  command.flag("-MD", "Write a Make rule that lists every file read, to OUT's name with .d", request->dependencies);
  command.option("-MF", "PATH", "Write that rule to PATH", store(request->dependency_file));
  command.option("-mcode-object-version", "N", "4, 5 or 6. Default: the source's, or else 5",
                 store(request->options.code_object_version, parse_version));
  command.flag("-g,-c", "Accepted from habit: line information is always written", request->ignored);
  return command;
}

}  // namespace gcnkit::cli
