// The state of an assembly, and the functions that work on it, by the file that defines them.
//
// The assembler reads statements itself, and LLVM only encodes single instructions. The source is read from top to
// bottom in a Pass. What a pass can only learn further down (a later constant, the registers that a kernel needs, the
// waits to insert) it leaves in the Session for the next one, and the last pass is the first that learnt nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>

#include "asm/assembler/cursor.hpp"
#include "asm/assembler/diagnostics.hpp"
#include "asm/assembler/object.hpp"
#include "asm/assembler/reader.hpp"
#include "asm/assembler/statement.hpp"
#include "asm/assembler/symbols.hpp"
#include "asm/isa/descriptor_settings.hpp"

namespace gcnkit::as {

struct KernelPlan;
struct ShortKernel;
struct Macro;
struct GcncHeader;

/// The instructions that the assembler adds, each under the number of the one that it precedes.
using Insertions = std::multimap<size_t, std::string>;

struct Session {
  Session(std::string source, std::string name, const AssembleOptions& options);
  void retarget(const Target& new_target);

  const AssembleOptions& options;
  Sources sources;
  Symbols symbols;
  Target target;
  bool source_named_target = false;
  bool compiled = false;  ///< the user never sees the text, so messages name the places that .loc states
  std::unique_ptr<Encoder> encoder;
  std::vector<std::shared_ptr<const KernelPlan>> plans;  ///< of each kernel in the short form
  Insertions insertions;
  std::vector<Section::Kind> section_kinds;
};

/// What the analysis needs to know of an instruction of a short kernel.
struct Emitted {
  enum class Origin : uint8_t { written, by_hand, inserted };

  int section;
  uint32_t offset;
  Origin origin;
};

struct Listed {
  int section;
  uint32_t offset;
  unsigned size;
  Place place;
  std::string text;
  bool inserted;
};

struct Pass {
  explicit Pass(Session& session);

  const Processor& processor() const { return *session.target.processor; }
  Section& section() { return object.sections[section_index]; }
  Value here() { return {.number = static_cast<int64_t>(section().bytes.size()), .section = section_index}; }
  Spot spot(const char* at = nullptr) const;

  Session& session;
  Symbols& symbols;
  Diagnostics diagnostics;
  Reader reader;
  Object object;
  int section_index = 0;
  int previous_section = 0;
  std::vector<std::pair<int, int>> section_stack;
  std::map<std::string, int, std::less<>> section_indices;
  uint64_t object_bytes = 0;
  bool learnt = false;   ///< something for the next pass, beyond symbols
  bool unknown = false;  ///< the statement rests on an undefined symbol, which has been reported

  struct Branch {
    int section;
    uint32_t end;
    Symbols::Reference target;
    Place place;
  };
  std::vector<Branch> branches;
  Statement statement;
  std::string mnemonic;
  size_t instruction_count = 0;  ///< without the inserted ones
  Insertions::const_iterator next_insertion;
  std::vector<Emitted> emitted;
  std::vector<Listed> listed;
  bool uses_gds = false;
  Symbol* next_free_vgpr = nullptr;
  Symbol* next_free_sgpr = nullptr;

  llvm::StringMap<std::shared_ptr<Macro>> macros;
  uint64_t macro_calls = 0;
  bool alternate_macros = false;

  std::map<int64_t, uint32_t> stated_files;  ///< by their number in .file
  std::optional<Body> metadata;
  Place metadata_place;
  bool metadata_is_v2 = false;
  uint32_t shared_lds_bytes = 0;  ///< taken by .amdgpu_lds

  std::shared_ptr<ShortKernel> kernel;  ///< between .kernel and .end_kernel
  size_t short_kernel_count = 0;
  std::vector<Place> open_scopes;
  const Symbol* last_label = nullptr;
  const Symbol* version2_kernel = nullptr;
  std::string end_name;              ///< after .end
  std::shared_ptr<GcncHeader> gcnc;  ///< once the source has shown itself to be in the gcnc dialect
};

struct Directive {
  std::string_view name;
  void (*handle)(Pass&, Cursor&);
};

// pass.cpp
void run(Pass& pass);
/// Runs a part of a statement that may throw Mistake, and reports it. False if it did.
bool attempt(Pass& pass, const std::function<void()>& action);
/// Hands each line up to `closer` to `read`, with its first word. Conditionals and macros work as usual. False if
/// the source ends first.
bool read_block(Pass& pass, std::string_view closer, const std::function<void(std::string_view, Cursor&)>& read);
void define_label(Pass& pass, Symbol& symbol, const char* at);
void define_constant(Pass& pass, std::string_view name, int64_t value);
/// Defines a name that cannot be set again.
void declare(Pass& pass, Symbol& symbol, const Value& value, const char* at);
/// "NAME = VALUE", with the cursor at VALUE.
void assign(Pass& pass, std::string_view name, Cursor& cursor);

// expression.cpp
Value evaluate(Pass& pass, Cursor& cursor);
/// A number, a name or something in parentheses, with its signs.
Value evaluate_primary(Pass& pass, Cursor& cursor);
/// Reports a value that is unknown, and sets Pass::unknown.
bool is_known(Pass& pass, const Value& value, const char* at);
/// The lowest value if it is unknown.
int64_t integer(Pass& pass, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                std::string_view what = "this value");
/// The same for a value that decides what is read next, and so may not rest on anything further down.
int64_t present_integer(Pass& pass, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                        std::string_view what = "this value");

// operands.cpp
/// Reads a register if there is one: raw, special or named, with its index.
Register parse_register(Pass& pass, Cursor& cursor);
bool is_reserved_register_name(std::string_view name);
/// Fills in `statement`. Returns the value, if any, that can only be a 32-bit literal; its token holds `placeholder`.
std::optional<Value> parse_operands(Pass& pass, Cursor& cursor, Statement& statement, bool generated);
inline constexpr uint32_t placeholder = 0x5a5a1234;

// instructions.cpp
void assemble_instruction(Pass& pass, std::string_view mnemonic, Cursor& cursor);
/// Reads text of the assembler's own making, whose registers are raw. The result points into it.
Statement parse_generated(Pass& pass, std::string_view text);
/// Assembles such text, in the target's spelling.
void generate(Pass& pass, std::string_view text);
/// Encodes and appends a statement as it stands.
void emit(Pass& pass, const Statement& statement);
void resolve_branches(Pass& pass);

// macros.cpp
std::span<const Directive> macro_directives();
void call_macro(Pass& pass, Macro& macro, Cursor& cursor);

// sections.cpp, data.cpp
std::span<const Directive> section_directives();
std::span<const Directive> data_directives();
void switch_section(Pass& pass, std::string_view name, std::optional<Section::Kind> kind = {});
/// Accounts for bytes that are about to be added.
void grow(Pass& pass, uint64_t size);
void align(Pass& pass, uint64_t alignment);
/// Has the linker fill in an address at an offset in the current section.
void add_relocation(Pass& pass, uint32_t offset, const Value& target, const char* at);

// descriptor.cpp
std::span<const Directive> descriptor_directives();
/// Starts the source again if that changes the target.
void set_target(Pass& pass, std::string_view id, const char* at);
using isa::extra_sgprs;
using isa::may_use_xnack;
/// The SGPRs that are left for a kernel's own use beside VCC.
unsigned most_sgprs(const Processor& processor);
/// The largest workgroup whose VGPRs fit on one compute unit.
unsigned largest_group(const Processor& processor, const Kernel& kernel);
/// What LLVM gives a kernel whose .amdhsa_kernel block says nothing.
KernelDescriptor default_descriptor();
void set_register_counts(const Processor& processor, Kernel& kernel, const RegisterCounts& counts);
/// Appends the descriptor to the current section, under its symbol.
void emit_descriptor(Pass& pass, Kernel kernel);
/// The same in .rodata.
void emit_descriptor_aside(Pass& pass, Kernel kernel);
/// Points each descriptor at its code, once all labels are known.
void connect_kernels(Pass& pass);

// metadata.cpp
void add_metadata_note(Pass& pass);

// version2.cpp
std::span<const Directive> version2_directives();

// gcnc.cpp
/// False if the statement that starts with `word` is not part of a listing's header.
bool read_gcnc_header(Pass& pass, std::string_view word, Cursor& cursor);
/// Turns a gs_* statement into the ds_* one that it means.
void respell_gds(Pass& pass);
void finish_gcnc(Pass& pass);

// listing.cpp
std::string format_listing(const Pass& pass, std::span<const std::byte> image);

// short_form.cpp
std::span<const Directive> short_form_directives();
/// Takes the place of `emit` inside a short kernel.
void emit_in_kernel(Pass& pass, const Statement& statement);
void finish_short_form(Pass& pass);

}  // namespace gcnkit::as
