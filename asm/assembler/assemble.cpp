// The assembler's entry points, and its stages. run_stages() is the place to start reading.
#include <gcnkit/assemble.hpp>

#include <fmt/format.h>

#include "asm/assembler/checks.hpp"
#include "asm/assembler/opencl/compile.hpp"
#include "asm/assembler/sweep.hpp"
#include "asm/object/bundle.hpp"
#include "asm/object/format.hpp"

namespace gcnkit {
namespace as {
namespace {

/// The last sweep over the source, with its code linked.
struct Draft {
  std::unique_ptr<Sweep> sweep;
  std::optional<CodeObject> object;
};

void stop_at_errors(Sweep& sweep) {
  if (sweep.diagnostics.error_count() != 0) sweep.diagnostics.deliver(sweep.session.options);
}

/// Sweeps the source until a sweep has learnt nothing that it needed earlier. The errors of the other sweeps may come
/// from wrong guesses, and are dropped. language/symbols.hpp says why the last sweep is right.
std::unique_ptr<Sweep> settle(Session& session) {
  for (unsigned count = 1;; ++count) {
    auto sweep = std::make_unique<Sweep>(session);
    sweep->run();
    if (!sweep->must_repeat && session.symbols.settled()) return sweep;
    if (count == max_sweeps || (count >= assured_sweeps && count * sweep->reader.share_of_limit() >= 2)) {
      sweep->diagnostics.error({}, fmt::format("the symbols' values do not settle in {} passes", count));
      return sweep;
    }
  }
}

/// Turns the source, and all that the session has learnt so far, into a code object.
void rebuild(Draft& draft, Session& session) {
  draft = {};  // The budget has room for only one.
  Sweep& sweep = *(draft.sweep = settle(session));
  stop_at_errors(sweep);
  add_metadata_note(sweep);
  stop_at_errors(sweep);
  draft.object.emplace(link(sweep.object, session.symbols, session.sources), session.sources[0].name);
}

/// The assembler's stages, in order. The later ones work on linked code, and never patch it: they leave what they have
/// decided in the session, and the source is assembled again. So labels, branches and sizes are always right.
CodeObject run_stages(Session& session) {
  // Expand, parse, translate, encode and link the source. Named registers have provisional numbers.
  Draft draft;
  rebuild(draft, session);

  // Give the named registers their numbers, from their live ranges. Most kernels keep the provisional ones.
  for (unsigned round = 1; allocate_registers(*draft.sweep, *draft.object, round); ++round) rebuild(draft, session);
  stop_at_errors(*draft.sweep);

  // Make room for the scratch that the code uses.
  if (size_scratch(*draft.sweep, *draft.object)) rebuild(draft, session);
  stop_at_errors(*draft.sweep);

  // Run the static checks. Their findings become insertions in a short kernel, and warnings elsewhere.
  Review findings = review(*draft.sweep, *draft.object);

  // Insert the waits, the wait states and the settings of M0.
  if (!findings.insertions.empty()) {
    session.insertions = std::move(findings.insertions);
    rebuild(draft, session);
    confirm_insertions(*draft.sweep, *draft.object, findings);
  }

  // Deliver the messages, and whatever else the options ask for.
  check_layout(*draft.sweep);
  findings.report(draft.sweep->diagnostics);
  draft.sweep->diagnostics.deliver(session.options);
  if (session.options.facts != nullptr) note_origins(*draft.sweep, *session.options.facts);
  if (session.options.on_listing) session.options.on_listing(draft.sweep->listing.format(draft.object->image()));
  if (session.index != nullptr) {
    for (const Section& each : draft.sweep->object.sections) session.index->section_addresses.push_back(each.address);
  }
  return *draft.object;
}

/// Under .altmacro, GNU as and current LLVM replace a parameter's name even without a backslash. Older LLVM did not,
/// and MIOpen has sources that are right only so. A source that fails is therefore read once more by the older rule.
std::optional<CodeObject> assemble_by_old_altmacro(const Limits& limits, std::string source,
                                                   const AssembleOptions& options, const std::string& name) try {
  Session session(limits, std::move(source), name, options);
  session.bare_parameters = false;
  return run_stages(session);
} catch (const SourceError&) {
  return std::nullopt;
}

void fill_index(SourceIndex& index, Session& session, const FileReader& read_file) {
  session.index = session.symbols.index = &index;
  session.sources.read_file = read_file;
  try {
    index.object = run_stages(session);
  } catch (const Error& error) {
    if (std::ranges::count(index.messages, "error", &SourceIndex::Message::severity) == 0) {
      index.messages.push_back({"error", {{.text = error.what()}}});
    }
  }
  index.target = session.target;
  for (uint32_t file = 0; file < session.sources.size(); ++file) {
    index.files.push_back({session.sources[file].name, session.sources[file].text});
  }
}

}  // namespace

SourceIndex index_source(const Limits& limits, const std::string& source, const AssembleOptions& options,
                         const std::string& name, const FileReader& read_file) try {
  SourceIndex index, by_old_rule;
  Session session(limits, source, name, options);
  fill_index(index, session, read_file);
  if (index.object || !session.uses_altmacro) return index;
  Session again(limits, source, name, options);
  again.bare_parameters = false;
  fill_index(by_old_rule, again, read_file);
  return std::move(by_old_rule.object ? by_old_rule : index);
} catch (const Error& error) {
  return {.files = {{name, source}}, .messages = {{"error", {{.text = error.what()}}}}};
}

CodeObject assemble_within(const Limits& limits, std::string source, AssembleOptions options, const std::string& name) {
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
      return run_stages(*session);
    } catch (const SourceError&) {
      if (!session->uses_altmacro) throw;
      source = session->sources[0].text;
      session.reset();
      if (auto object = assemble_by_old_altmacro(limits, std::move(source), options, name)) return *object;
      throw;
    }
  } catch (const OverBudget& error) {
    throw SourceError(ErrorCode::limit, fmt::format("{}:1:1: error: {}", name, error.what()));
  }
}

}  // namespace as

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
