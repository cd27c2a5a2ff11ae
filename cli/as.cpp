#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

namespace fs = std::filesystem;

struct AsSettings {
  fs::path input;
  fs::path output;
  fs::path dependency_file;
  fs::path listing_file;
  bool dependencies = false;
  bool raw = false;
  bool ignored = false;
  AssembleOptions source;
};

std::string escape_for_make(const fs::path& path) {
  constexpr std::string_view special = " \t#:|*?";
  std::string text;
  for (const char c : path.string()) {
    if (c == '\n') throw Error(fmt::format("a Make rule cannot name '{}', which holds a line break", path.string()));
    if (special.find(c) != std::string_view::npos) text += '\\';
    if (c == ';') text += R"(\\\)";  // Make looks for the start of a recipe twice
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

std::string make_rule(const fs::path& output, const std::vector<fs::path>& inputs) {
  std::string rule = escape_for_make(output) + ":";
  for (const fs::path& input : inputs) rule += " " + escape_for_make(input);
  return rule + '\n';
}

std::span<const std::byte> machine_code(const CodeObject& object) {
  const auto text = std::ranges::find_if(object.sections(), &SectionInfo::executable);
  if (text == object.sections().end()) return {};
  return object.image().subspan(text->address, text->size);
}

/// gcnkit itself needs no metadata, so only a file that is written for others draws this warning.
void warn_of_missing_metadata(const CodeObject& object, const AssembleOptions& options) {
  const auto bare = std::ranges::find(object.kernels(), false, &KernelInfo::declares_arguments);
  if (bare == object.kernels().end()) return;
  options.on_warning(
      fmt::format("{}: warning: kernel '{}' has no .amdgpu_metadata; gcnkit runs it, but hipModuleLoad needs that",
                  object.name(), bare->name));
}

void choose_file_names(AsSettings& settings) {
  const fs::path stem = settings.input == "-" ? "a" : settings.input.filename();
  if (settings.output.empty()) settings.output = fs::path(stem).replace_extension(settings.raw ? ".bin" : ".hsaco");
  if (settings.dependencies && settings.dependency_file.empty()) {
    settings.dependency_file = fs::path(settings.output == "-" ? stem : settings.output).replace_extension(".d");
  }
}

int run_as(AsSettings& settings) {
  choose_file_names(settings);
  std::vector<fs::path> inputs;
  collect_inputs(settings.source, inputs);
  std::string listing;
  if (!settings.listing_file.empty()) settings.source.on_listing = [&](std::string_view text) { listing = text; };
  const CodeObject object = assemble_file(settings.input, settings.source);
  if (!settings.raw) warn_of_missing_metadata(object, settings.source);
  check_outputs(std::array{settings.output, settings.dependency_file, settings.listing_file}, inputs);
  if (!settings.dependency_file.empty()) write_text(settings.dependency_file, make_rule(settings.output, inputs));
  if (!settings.listing_file.empty()) write_text(settings.listing_file, listing);
  write_file(settings.output, settings.raw ? machine_code(object) : object.bytes());
  return success;
}

unsigned parse_version(const std::string& text) {
  if (text != "4" && text != "5" && text != "6") throw Error(fmt::format("expected 4, 5 or 6, not '{}'", text));
  return std::stoi(text);
}

}  // namespace

Command as_command() {
  Command command{
      .name = "as",
      .summary = "Assemble a source into an HSA code object",
      .examples =
          "  gcnkit as add.s                      writes add.hsaco, for gfx900\n"
          "  gcnkit as add.s -mcpu=tahiti -D ROWS=4 -o add.co\n"
          "  echo s_endpgm | gcnkit as - --raw -o - | xxd",
  };
  AsSettings& settings = command.runs(run_as);
  command.operand("FILE", Count::one, "Assembly (.s) or OpenCL C (.cl); - is standard input", store(settings.input));
  command.option("-o,--output", "OUT", "The file to write; - is standard output. Default: FILE's name with .hsaco",
                 store(settings.output));
  add_source_options(command, settings.source);
  command.flag("--raw", "Write bare machine code, with no ELF around it", settings.raw);
  command.option("--listing", "PATH",
                 "Write each instruction as it was encoded, marking the inserted ones; - is standard output",
                 store(settings.listing_file));
  command.flag("-MD", "Write a Make rule that lists every file read, to OUT's name with .d", settings.dependencies);
  command.option("-MF", "PATH", "Write that rule to PATH", store(settings.dependency_file));
  command.option("-mcode-object-version", "N", "4, 5 or 6. Default: the source's, or else 5",
                 store(settings.source.code_object_version, parse_version));
  command.flag("-g,-c", "Accepted from habit: line information is always written", settings.ignored);
  return command;
}

}  // namespace gcnkit::cli
