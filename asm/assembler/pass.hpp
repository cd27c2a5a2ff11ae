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

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/assembler/language/symbols.hpp"
#include "asm/assembler/limits.hpp"
#include "asm/assembler/output/object.hpp"
#include "asm/assembler/short_form/variables.hpp"
#include "asm/assembler/text/cursor.hpp"
#include "asm/assembler/text/diagnostics.hpp"
#include "asm/assembler/text/reader.hpp"

namespace gcnkit::as {

struct KernelPlan;
struct ShortKernel;
struct Macro;
struct GcncHeader;

/// The instructions that the assembler adds, each under the number of the one that it precedes.
using Insertions = std::multimap<size_t, std::string>;

struct Session {
  Session(const Limits& limits, std::string source, std::string name, const AssembleOptions& options);
  void retarget(const Target& new_target);

  const Limits& limits;
  const AssembleOptions& options;
  Budget budget;
  Sources sources;
  Symbols symbols;
  Target target;
  bool source_named_target = false;
  bool compiled = false;  ///< the user never sees the text, so messages name the places that .loc states
  bool uses_altmacro = false;
  bool bare_parameters = true;  ///< under .altmacro, a parameter needs no backslash
  std::unique_ptr<Encoder> encoder;
  std::vector<std::shared_ptr<const KernelPlan>> plans;  ///< of each kernel in the short form
  std::vector<Allocation> allocations;                   ///< likewise
  Insertions insertions;
  Claim insertions_memory{budget};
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

struct NamedRegister {
  std::string kernel;
  Value from;
  std::string name;
  Register reg;
};

struct Pass {
  explicit Pass(Session& session);

  const Processor& processor() const { return *session.target.processor; }
  Section& section() { return object.sections[section_index]; }
  Value here() { return {.number = static_cast<int64_t>(section().bytes.size()), .section = section_index}; }
  Spot spot(const char* at = nullptr) const;

  Session& session;
  Symbols& symbols;
  Claim memory;
  Diagnostics diagnostics;
  Reader reader;
  Object object;

  int section_index = 0;
  int previous_section = 0;
  std::vector<std::pair<int, int>> section_stack;
  std::map<std::string, int, std::less<>> section_indices;
  uint64_t object_bytes = 0;

  unsigned mistakes = 0;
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
  std::vector<NamedRegister> named_registers;  ///< only for SourceFacts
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
  std::vector<std::shared_ptr<ShortKernel>> short_kernels;
  std::vector<Variable> variables{1};
  std::vector<Mention> mentions;  ///< until the registers are allocated
  Claim mentions_memory{session.budget};
  std::vector<Place> open_scopes;
  std::map<std::string, Place> cooperative_kernels;  ///< those that .cooperative names
  const Symbol* last_label = nullptr;
  const Symbol* version2_kernel = nullptr;
  std::string end_name;              ///< after .end
  std::shared_ptr<GcncHeader> gcnc;  ///< once the source has shown itself to be in the gcnc dialect
};

struct Directive {
  std::string_view name;
  void (*handle)(Pass&, Cursor&);
};

using Directives = std::span<const Directive>;

// pass.cpp
void run(Pass& pass);
/// Runs a part of a statement that may throw Mistake, and reports it. False if it did.
bool attempt(Pass& pass, const std::function<void()>& action);
enum class BlockState : uint8_t { sound, faulty, unclosed };
/// Hands each line up to `closer` to `read`, with its first word, and reports what is wrong. Conditionals and macros
/// work as usual.
BlockState read_block(Pass& pass, std::string_view closer, const std::function<void(std::string_view, Cursor&)>& read);

// language/definitions.cpp
Directives symbol_directives();
void define_label(Pass& pass, Symbol& symbol, const char* at);
/// Defines a name that cannot be set again.
void declare(Pass& pass, Symbol& symbol, const Value& value, const char* at);
/// "NAME = VALUE", with the cursor at VALUE.
void assign(Pass& pass, std::string_view name, Cursor& cursor);
/// The symbols that describe the target, and those of the options.
void predefine(Pass& pass);

// language/expression.cpp
Value evaluate(Pass& pass, Cursor& cursor);
/// A number, a name or something in parentheses, with its signs.
Value evaluate_primary(Pass& pass, Cursor& cursor);
/// Reports a value that is unknown, and sets Pass::unknown.
bool is_known(Pass& pass, const Value& value, const char* at);
/// If it is unknown, 0 or else `low`.
int64_t integer(Pass& pass, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                std::string_view what = "this value");
/// The same for a value that decides what is read next, and so may not rest on anything further down.
int64_t present_integer(Pass& pass, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                        std::string_view what = "this value");

// language/macros.cpp, conditionals.cpp, locations.cpp
Directives macro_directives();
Directives conditional_directives();
Directives location_directives();
void call_macro(Pass& pass, Macro& macro, Cursor& cursor);

// language/sections.cpp, data.cpp
Directives section_directives();
Directives data_directives();
void switch_section(Pass& pass, std::string_view name, std::optional<Section::Kind> kind = {});
/// Attempts an action in a section, and comes back.
void in_section(Pass& pass, std::string_view name, const std::function<void()>& action);
/// Accounts for bytes that are about to be added.
void grow(Pass& pass, uint64_t size);
void raise_alignment(Pass& pass, Section& section, uint64_t alignment);
/// Reads a number of bytes, a power of 2.
uint64_t parse_alignment(Pass& pass, Cursor& cursor);
void align(Pass& pass, uint64_t alignment);
/// Has the linker fill in an address at an offset in the current section.
void add_relocation(Pass& pass, uint32_t offset, const Value& target, const char* at);

// instructions/registers.cpp, operands.cpp
/// Reads a register if there is one: raw, special or named, with its index.
Register parse_register(Pass& pass, Cursor& cursor);
/// The same, once its first word has been read. Generated text has no names.
Register register_after(Pass& pass, Cursor& cursor, std::string_view word, bool generated);
/// Generated text names the variable of a register too, as in "v5@12".
std::string spell_generated(Register reg);
inline constexpr char variable_mark = '@';
bool is_reserved_register_name(std::string_view name);
/// A modifier that is a bare word.
bool is_flag(std::string_view word);
/// Fills in `statement`. Returns the value, if any, that can only be a 32-bit literal; its token holds `placeholder`.
std::optional<Value> parse_operands(Pass& pass, Cursor& cursor, Statement& statement, bool generated);
inline constexpr uint32_t placeholder = 0x5a5a1234;

// instructions/instructions.cpp, branches.cpp
void assemble_instruction(Pass& pass, std::string_view mnemonic, Cursor& cursor);
/// Reads text of the assembler's own making, which has no names. The result points into it.
Statement parse_generated(Pass& pass, std::string_view text);
/// Assembles such text, in the target's spelling.
void generate(Pass& pass, std::string_view text);
/// Encodes and appends a statement as it stands.
void emit(Pass& pass, const Statement& statement);
/// The same for one that the user wrote, which a short kernel may have to translate.
void emit_written(Pass& pass, const Statement& statement);
bool is_branch(std::string_view mnemonic);
void assemble_branch(Pass& pass, Cursor& cursor);
void resolve_branches(Pass& pass);

// kernels/target.cpp
Directives target_directives();
/// Starts the source again if that changes the target.
void set_target(Pass& pass, std::string_view id, const char* at);

// kernels/descriptor.cpp, amdhsa_kernel.cpp
Directives descriptor_directives();
/// The SGPRs that are left for a kernel's own use beside VCC.
unsigned most_sgprs(const Processor& processor);
/// The largest workgroup whose VGPRs fit on one compute unit.
unsigned largest_group(const Processor& processor, const Kernel& kernel);
/// What LLVM gives a kernel whose .amdhsa_kernel block says nothing.
KernelDescriptor default_descriptor();
void set_register_counts(const Processor& processor, Kernel& kernel, const RegisterCounts& counts);
void set_first_agpr(const Processor& processor, KernelDescriptor& descriptor, unsigned first);
/// Sets the count, which is by default what the descriptor enables.
void set_user_sgprs(KernelDescriptor& descriptor, std::optional<unsigned> count);
/// Appends the descriptor to the current section, under its symbol.
void emit_descriptor(Pass& pass, Kernel kernel);
/// The same in .rodata.
void emit_descriptor_aside(Pass& pass, Kernel kernel);
/// Points each descriptor at its code, once all labels are known.
void connect_kernels(Pass& pass);

// kernels/metadata.cpp
Directives metadata_directives();
void add_metadata_note(Pass& pass);

// kernels/version2.cpp
Directives version2_directives();

// kernels/gcnc.cpp
/// False if the statement that starts with `word` is not part of a listing's header.
bool read_gcnc_header(Pass& pass, std::string_view word, Cursor& cursor);
/// Turns a gs_* statement into the ds_* one that it means.
void respell_gds(Pass& pass);
void finish_gcnc(Pass& pass);

// short_form/allocation.cpp
/// Learns from the linked code what its short kernels need. True if the source must be read again for that.
bool allocate_registers(Pass& pass, const CodeObject& object, unsigned round);

// short_form/declarations.cpp, directives.cpp
Directives declaration_directives();
Directives short_form_directives();
void finish_short_form(Pass& pass);
void mark_cooperative_kernels(Pass& pass);

// output/listing.cpp
void add_to_listing(Pass& pass, const Statement& statement, unsigned size, bool inserted);
std::string format_listing(const Pass& pass, std::span<const std::byte> image);

}  // namespace gcnkit::as
