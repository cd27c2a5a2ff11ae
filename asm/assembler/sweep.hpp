// A sweep reads the whole source once, from top to bottom, and builds an Object from it. It starts from nothing but the
// Session. What it learns too late to act on (a constant that is defined further down, the registers that a kernel
// needs) it leaves there, and the source is swept again. assemble.cpp has that loop.
#pragma once

#include <functional>

#include "asm/assembler/instructions/branches.hpp"
#include "asm/assembler/instructions/emitter.hpp"
#include "asm/assembler/kernels/gcnc.hpp"
#include "asm/assembler/kernels/metadata.hpp"
#include "asm/assembler/language/assertions.hpp"
#include "asm/assembler/language/definitions.hpp"
#include "asm/assembler/language/macros.hpp"
#include "asm/assembler/language/sections.hpp"
#include "asm/assembler/output/listing.hpp"
#include "asm/assembler/output/name_history.hpp"
#include "asm/assembler/session.hpp"
#include "asm/assembler/short_form/short_form.hpp"

namespace gcnkit::as {

struct Sweep {
  explicit Sweep(Session& session);
  Sweep(const Sweep&) = delete;

  /// Reads the source. Throws SourceError if an error stops it before the end.
  void run();

  const Processor& processor() const { return *session.target.processor; }
  Section& section() { return object.sections[sections.index()]; }
  Value here() { return {.number = static_cast<int64_t>(section().bytes.size()), .section = sections.index()}; }
  /// The short kernel that is open, or null.
  ShortKernel* kernel() const { return short_form.open_kernel; }
  /// Where a message about the current statement points.
  Spot spot(const char* at = nullptr) const;

  Session& session;
  Symbols& symbols;
  Claim memory;
  Diagnostics diagnostics;
  Reader reader;
  Object object;

  Sections sections{*this};
  Definitions definitions;
  Macros macros;
  std::vector<LayoutAssertion> layout_assertions;
  CodeEmitter emitter{*this};
  Branches branches{*this};
  ShortForm short_form{session.budget};
  std::optional<MetadataBlock> metadata;
  GcncListing gcnc;
  SourceListing listing{*this};
  NameHistory names{*this};

  unsigned failed_statements = 0;
  bool must_repeat = false;  ///< It has changed the target or a kernel's plan, and so its own output is stale.
  bool unknown = false;      ///< The current statement rests on an undefined symbol, which has been reported.
};

/// Runs a part of a statement, and reports the StatementError that it may throw. Returns whether there was none.
bool attempt(Sweep& sweep, const std::function<void()>& action);

/// Runs the reader's current line, and reports what is wrong with it.
void run_line(Sweep& sweep);

enum class BlockState : uint8_t { sound, faulty, unclosed };
/// Hands each line up to `closer` to `read`, with its first word, and reports what is wrong. Conditionals and macros
/// work as usual.
BlockState read_block(Sweep& sweep, std::string_view closer,
                      const std::function<void(std::string_view, Cursor&)>& read);

}  // namespace gcnkit::as
