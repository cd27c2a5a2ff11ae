#include <gcnkit/assemble.hpp>

#include <fmt/format.h>

#include "asm/assembler/checks.hpp"
#include "asm/assembler/opencl/compile.hpp"
#include "asm/assembler/pass.hpp"
#include "asm/object/bundle.hpp"
#include "asm/object/format.hpp"

namespace gcnkit {
namespace {

/// Runs passes until one has nothing left to learn.
std::unique_ptr<as::Pass> settle(as::Session& session) {
  for (unsigned count = 1;; ++count) {
    auto pass = std::make_unique<as::Pass>(session);
    as::run(*pass);
    if (!pass->learnt && session.symbols.settled()) return pass;
    if (count == as::max_passes || (count >= as::assured_passes && count * pass->reader.share_of_limit() >= 2)) {
      pass->diagnostics.error({}, fmt::format("the symbols' values do not settle in {} passes", count));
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
  std::optional<CodeObject> object = link(*pass, name);
  const auto read_again = [&] {
    pass.reset();
    object.reset();
    pass = settle(session);
  };
  for (unsigned round = 1; as::allocate_registers(*pass, *object, round); ++round) {
    read_again();
    object = link(*pass, name);
  }
  if (pass->diagnostics.error_count() != 0) pass->diagnostics.deliver(session.options);
  as::Review review = as::review(*pass, *object);
  if (!review.insertions.empty()) {
    const size_t count = pass->instruction_count;
    session.insertions = std::move(review.insertions);
    read_again();
    if (pass->instruction_count != count && pass->diagnostics.error_count() == 0) {
      pass->diagnostics.error({}, "the instructions depend on addresses, which inserted waits move; use .waits manual");
    }
    object = link(*pass, name);
    as::confirm_jumps(*pass, *object, review);
  }
  review.report(pass->diagnostics);
  pass->diagnostics.deliver(session.options);
  if (session.options.facts != nullptr) as::note_origins(*pass, *session.options.facts);
  if (session.options.on_listing) session.options.on_listing(as::format_listing(*pass, object->image()));
  return *object;
}

/// Under .altmacro, GNU as and current LLVM replace a parameter's name even without a backslash. Older LLVM did not,
/// and MIOpen has sources that are right only so. A source that fails is therefore read once more by the older rule.
std::optional<CodeObject> assemble_by_old_altmacro(const as::Limits& limits, std::string source,
                                                   const AssembleOptions& options, const std::string& name) try {
  as::Session session(limits, std::move(source), name, options);
  session.bare_parameters = false;
  return assemble_checked(session, name);
} catch (const SourceError&) {
  return std::nullopt;
}

}  // namespace

CodeObject as::assemble_within(const Limits& limits, std::string source, AssembleOptions options,
                               const std::string& name) {
  if (options.code_object_version < object::oldest_version || options.code_object_version > object::newest_version) {
    throw Error(
        fmt::format("cannot write code object version {}; the versions are 4, 5 and 6", options.code_object_version));
  }
  const bool compiled = lower_case(name).ends_with(".cl");
  if (compiled) {
    source = compile_opencl(source, name, options);
    options.definitions.clear();
  }
  try {
    auto session = std::make_unique<Session>(limits, std::move(source), name, options);
    session->compiled = compiled;
    try {
      return assemble_checked(*session, name);
    } catch (const SourceError&) {
      if (!session->uses_altmacro) throw;
      source = session->sources[0].text;
      session.reset();
      if (auto object = assemble_by_old_altmacro(limits, std::move(source), options, name)) return *object;
      throw;
    }
  } catch (const OverBudget& error) {
    throw SourceError(fmt::format("{}:1:1: error: {}", name, error.what()));
  }
}

CodeObject assemble(std::string_view source, const AssembleOptions& options, std::string_view name) {
  return as::assemble_within({}, std::string(source), options, std::string(name));
}

CodeObject assemble_file(const std::filesystem::path& path, const AssembleOptions& options) {
  return assemble_file(path, as::read_text(path), options);
}

CodeObject assemble_file(const std::filesystem::path& path, std::string text, const AssembleOptions& options) {
  if (options.on_dependency && path != "-") options.on_dependency(path);
  const std::string name = path == "-" ? "<stdin>" : path.string();
  const bool is_elf = text.starts_with(object::elf_magic);
  if (!is_elf && !object::is_bundle(text)) return as::assemble_within({}, std::move(text), options, name);
  const auto bytes = std::as_bytes(std::span(text));
  CodeObject object = is_elf ? CodeObject({bytes.begin(), bytes.end()}, name)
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
