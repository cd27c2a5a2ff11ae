#include <gcnkit/assemble.hpp>

#include <fmt/format.h>

#include "asm/assembler/checks.hpp"
#include "asm/assembler/opencl.hpp"
#include "asm/assembler/pass.hpp"
#include "asm/object/bundle.hpp"

namespace gcnkit {
namespace {

constexpr unsigned max_passes = 50;

bool is_elf(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

/// Runs passes until one has nothing left to learn.
std::unique_ptr<as::Pass> settle(as::Session& session) {
  for (unsigned count = 1;; ++count) {
    auto pass = std::make_unique<as::Pass>(session);
    as::run(*pass);
    if (!pass->learnt && session.symbols.settled()) return pass;
    if (count == max_passes) {
      pass->diagnostics.error({}, fmt::format("the symbols' values do not settle in {} passes", max_passes));
      return pass;
    }
  }
}

CodeObject link(as::Pass& pass, const std::string& name) {
  if (pass.diagnostics.error_count() == 0) as::add_metadata_note(pass);
  if (pass.diagnostics.error_count() != 0) pass.diagnostics.deliver(pass.session.options);
  return CodeObject(as::link(pass.object, pass.symbols, pass.session.sources), name);
}

CodeObject assemble_checked(as::Session& session, const std::string& name) {
  std::unique_ptr<as::Pass> pass = settle(session);
  CodeObject object = link(*pass, name);
  as::Review review = as::review(*pass, object.image());
  if (!review.insertions.empty()) {
    const size_t count = pass->instruction_count;
    session.insertions = std::move(review.insertions);
    pass.reset();
    pass = settle(session);
    if (pass->instruction_count != count && pass->diagnostics.error_count() == 0) {
      pass->diagnostics.error({}, "the instructions depend on addresses, which inserted waits move; use .waits manual");
    }
    object = link(*pass, name);
  }
  review.report(pass->diagnostics);
  pass->diagnostics.deliver(session.options);
  if (session.options.facts != nullptr) as::note_origins(*pass, *session.options.facts);
  if (session.options.on_listing) session.options.on_listing(as::format_listing(*pass, object.image()));
  return object;
}

CodeObject assemble_text(std::string source, AssembleOptions options, const std::string& name) {
  if (options.code_object_version < 4 || options.code_object_version > 6) {
    throw Error(
        fmt::format("cannot write code object version {}; the versions are 4, 5 and 6", options.code_object_version));
  }
  if (source.find('\0') != std::string::npos)
    throw Error(fmt::format("{} is neither a code object nor text in UTF-8", name));
  const bool compiled = as::lower_case(name).ends_with(".cl");
  if (compiled) {
    source = as::compile_opencl(source, name, options);
    options.definitions.clear();
  }
  as::Session session(std::move(source), name, options);
  session.compiled = compiled;
  return assemble_checked(session, name);
}

}  // namespace

CodeObject assemble(std::string_view source, const AssembleOptions& options, std::string_view name) {
  return assemble_text(std::string(source), options, std::string(name));
}

CodeObject assemble_file(const std::filesystem::path& path, const AssembleOptions& options) {
  std::string text = as::read_text(path);
  if (options.on_dependency && path != "-") options.on_dependency(path);
  const std::string name = path == "-" ? "<stdin>" : path.string();
  if (!is_elf(text) && !object::is_bundle(text)) return assemble_text(std::move(text), options, name);
  const auto bytes = std::as_bytes(std::span(text));
  CodeObject object = is_elf(text)
                          ? CodeObject({bytes.begin(), bytes.end()}, name)
                          : object::unbundle(text, name, *options.target.value_or(options.default_target).processor);
  if (options.target && options.target->processor != object.target().processor) {
    throw Error(fmt::format("{} is a code object for {}, but the target is {}", name, object.target().id(),
                            options.target->id()));
  }
  return object;
}

CodeObject assemble_file(const std::filesystem::path& path, const Target& target) {
  return assemble_file(path, AssembleOptions{.default_target = target});
}

}  // namespace gcnkit
