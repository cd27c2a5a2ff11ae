// The definitions of functions, and their bodies. functions.hpp explains how they are assembled.
#include "asm/assembler/short_form/functions.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {
namespace {

using Role = FunctionParameter::Role;

constexpr std::string_view function_openers[] = {".func"};
constexpr std::string_view function_closers[] = {".end_func", ".endfunc"};
constexpr std::string_view exit_label = ".Lend_func";
constexpr size_t of_any_kernel = SIZE_MAX;

/// Reads lists such as "(x: vgpr[4], n: sgpr) -> sum". The words that describe a parameter may stand before its name,
/// or after a colon.
class ParameterReader {
 public:
  ParameterReader(Sweep& sweep, Cursor& cursor, Function& function)
      : sweep_(sweep), cursor_(cursor), parameters_(function.parameters) {}

  void read(Role role) {
    read_list(role);
    if (at_arrow()) {
      cursor_.at += 2;
      read_list(Role::result);
    }
    if (!cursor_.done()) fail(cursor_.at, "expected ',' before another parameter, or '->' before the results");
  }

 private:
  bool at_arrow() { return cursor_.peek() == '-' && cursor_.ahead(1) == '>'; }

  void read_list(Role role) {
    const bool has_parentheses = cursor_.accept('(');
    if (!cursor_.done() && !at_arrow() && cursor_.peek() != ')') {
      do {
        read_parameter(role);
      } while (cursor_.accept(','));
    }
    if (has_parentheses) cursor_.expect(')');
  }

  void read_parameter(Role role) {
    FunctionParameter parameter{.role = role};
    if (!starts_name(cursor_.peek())) fail(cursor_.at, "expected the name of a parameter");
    std::string_view name = cursor_.word();
    for (read_count(parameter); starts_name(cursor_.peek()); read_count(parameter)) {
      if (!describe(parameter, name)) fail(cursor_.at, "expected ',' between the parameters");
      name = cursor_.word();
    }
    if (is_reserved_register_name(name)) {
      fail(name, fmt::format("'{}' is reserved; a parameter needs a name of its own", name));
    }
    parameter.name = name;
    if (cursor_.accept(':')) {
      do {
        if (const std::string_view word = cursor_.word(); !describe(parameter, word)) {
          fail(word, "expected vgpr, sgpr or agpr; in, out or inout; or a type such as f32");
        }
        read_count(parameter);
      } while (starts_name(cursor_.peek()));
    }
    add(std::move(parameter), name);
  }

  bool describe(FunctionParameter& parameter, std::string_view written) {
    const std::string word = lower_case(written.substr(written.starts_with('.') ? 1 : 0));
    if (word == "vgpr" || word == "v") {
      parameter.file = RegisterFile::vgpr;
    } else if (word == "sgpr" || word == "s") {
      parameter.file = RegisterFile::sgpr;
    } else if (word == "agpr" || word == "a") {
      parameter.file = RegisterFile::agpr;
    } else if (word == "in" || word == "out" || word == "inout") {
      parameter.role = word == "in" ? Role::input : word == "out" ? Role::result : Role::both;
    } else if (size_of_type(word) != 0) {
      parameter.type = cursor_.accept('*') ? "u64" : word;
    } else {
      return false;
    }
    return true;
  }

  void read_count(FunctionParameter& parameter) {
    if (!cursor_.accept('[')) return;
    parameter.count = present_integer(sweep_, cursor_, 1, max_registers, "the number of registers");
    cursor_.expect(']');
  }

  void add(FunctionParameter parameter, std::string_view name) {
    // The count after a type is of its elements, and after a file of registers.
    const unsigned bytes = parameter.type.empty() || (parameter.count != 0 && parameter.file != RegisterFile::none)
                               ? 4
                               : size_of_type(parameter.type);
    const bool is_bare = parameter.count == 0 && parameter.file == RegisterFile::none && parameter.type.empty();
    if (!is_bare) parameter.count = (std::max<unsigned>(parameter.count, 1) * bytes + 3) / 4;

    const auto twin = std::ranges::find(parameters_, name, &FunctionParameter::name);
    if (twin == parameters_.end()) {
      if (parameters_.size() == max_parameters) fail(name, fmt::format("there are over {} parameters", max_parameters));
      return parameters_.push_back(std::move(parameter));
    }
    const bool is_alike = is_bare || (twin->file == parameter.file && twin->count == parameter.count);
    if (twin->must_return() || parameter.role != Role::result || !is_alike) {
      fail(name, fmt::format("there are two parameters called '{}'", name));
    }
    twin->role = Role::both;
  }

  Sweep& sweep_;
  Cursor& cursor_;
  std::vector<FunctionParameter>& parameters_;
};

bool lists_parameters(const Line& line) {
  const std::string directive = Cursor(line.text).directive();
  return directive == ".args" || directive == ".results" || directive == ".returns";
}

/// Reads the rest of the line of .func, and the lines of .args and .results that follow it.
void read_signature(Sweep& sweep, Cursor& cursor, Function& function) {
  const auto read = [&](Cursor& line, Role role) {
    function.is_sound &= attempt(sweep, [&] { ParameterReader(sweep, line, function).read(role); });
  };
  cursor.accept(',');
  read(cursor, Role::any);
  cursor.rest();
  for (const Frame& frame = sweep.reader.frame();
       frame.next < frame.body.lines.size() && lists_parameters(frame.body.lines[frame.next]);) {
    sweep.reader.advance_in_frame();
    Cursor line(sweep.reader.line().text);
    const Role role = line.directive() == ".args" ? Role::any : Role::result;
    read(line, role);
  }
  if (std::ranges::none_of(function.parameters, &FunctionParameter::must_return)) return;
  for (FunctionParameter& each : function.parameters) each.role = each.role == Role::any ? Role::input : each.role;
}

/// The body is read later, when a variable may have another value, and a scope may have ended.
void capture_names(Sweep& sweep, Function& function) {
  Symbols& symbols = sweep.symbols;
  const uint32_t kernel_scope = sweep.kernel() ? sweep.kernel()->builtin_symbols[0]->scope : UINT32_MAX;
  std::set<std::string_view> seen;
  for (const Line& line : function.body.lines) {
    for (Cursor cursor(line.text); !cursor.done();) {
      const std::string_view word = cursor.word();
      if (word.empty()) ++cursor.at;
      if (word.empty() || !starts_name(word.front()) || word.front() == '.' || !seen.insert(word).second) continue;
      const Symbol& symbol = symbols.find(word);
      const bool lasts =
          symbol.kind == Symbol::Kind::label || (symbol.kind == Symbol::Kind::declared && symbol.scope == kernel_scope);
      if (!symbols.is_defined(symbol) || lasts) continue;
      Value value = symbol.value;
      if (symbols.is_present(value)) value.known_after = 0;
      function.memory.add(2 * sizeof(Function::Capture));
      function.captures.push_back({symbol.name, value, symbol.kind, {symbol.place.file, symbol.place.line}});
    }
  }
}

void check_body(Sweep& sweep, const Function& function) {
  for (const Line& line : function.body.lines) {
    const std::string directive = Cursor(line.text).directive();
    const Place place{line.file, line.number, sweep.reader.place().expansion};
    if (lists_parameters(line)) {
      sweep.diagnostics.error({place}, fmt::format("in a function, {} must come straight after .func", directive));
    } else if (directive == ".group" || directive == ".denormals") {
      sweep.diagnostics.error({place}, fmt::format("{} belongs in the kernel, and not in a function", directive));
    }
  }
}

void define_function(Sweep& sweep, Cursor& cursor) {
  const Place place = sweep.reader.place();
  const auto function = std::make_shared<Function>(Function{Claim(sweep.session.budget), {place.file, place.line}});
  const FunctionKey::first_type owner = sweep.kernel() ? sweep.kernel()->number : of_any_kernel;
  const bool has_good_name = attempt(sweep, [&] {
    if (sweep.kernel() && sweep.kernel()->functions->open) fail(nullptr, "a function cannot be defined inside another");
    if (!starts_name(cursor.peek())) fail(cursor.at, "expected the function's name");
    const std::string_view name = cursor.word();
    function->name = name;
    const auto earlier = sweep.short_form.functions.find({owner, function->name});
    if (earlier == sweep.short_form.functions.end()) return;
    const Place there = earlier->second->place;
    fail(name, fmt::format("function '{}' is already defined, at {}:{}", name, sweep.session.sources[there.file].name,
                           there.line));
  });
  if (!has_good_name) cursor.rest();
  read_signature(sweep, cursor, *function);
  function->body = sweep.reader.capture(function_openers, function_closers);
  const Frame& frame = sweep.reader.frame();
  function->closing_line = frame.body.lines[frame.next - 1];
  function->closing_line.text = function->closing_text = function->closing_line.text;
  if (sweep.kernel()) function->settings = sweep.kernel()->settings;
  function->memory.add(cost::definition + function->closing_text.size() +
                       function->parameters.size() * 2 * sizeof(FunctionParameter));
  check_body(sweep, *function);
  capture_names(sweep, *function);
  if (!has_good_name) return;
  sweep.short_form.functions.emplace(FunctionKey{owner, function->name}, function);
  if (SourceIndex* index = sweep.session.index) {
    const uint32_t scope = sweep.kernel() ? sweep.kernel()->builtin_symbols[0]->scope : 0;
    index->definitions.push_back({function->name, SourceIndex::Definition::Kind::function, place, scope});
  }
}

void end_function(Sweep& sweep, Cursor&) {
  if (!sweep.kernel() || !sweep.kernel()->functions->open) fail(nullptr, "there is no .func before this");
}

/// Assembles one function for the open kernel.
class SubroutineEmitter {
 public:
  SubroutineEmitter(Sweep& sweep, size_t index)
      : sweep_(sweep), index_(index), function_(find_function(sweep, self().function->name)) {}

  void run() {
    const unsigned errors = sweep_.diagnostics.error_count();
    Frame body{.kind = Frame::Kind::repetition, .body = function_->body, .serial = sweep_.macros.calls++};
    // The parameters may also be written as a macro's are.
    for (const FunctionParameter& each : function_->parameters) body.bindings.push_back({each.name, each.name});
    lend_macros();
    begin();
    sweep_.reader.read_aside(std::move(body), [&] { run_line(sweep_); });
    sweep_.reader.read_aside({.body = {{&function_->closing_line, 1}}}, [&] {
      run_line(sweep_);
      end();
    });
    for (const llvm::StringRef name : lent_macros_) sweep_.macros.defined.erase(name);
    if (sweep_.diagnostics.error_count() != errors) explain_shapes();
  }

 private:
  /// Its body may call more functions, and so move this.
  Subroutine& self() const { return kernel_.functions->subroutines[index_]; }

  /// A function further down may use macros that are defined further down too.
  void lend_macros() {
    const auto is_this = [&](const auto& entry) { return entry.second == function_; };
    if (std::ranges::any_of(sweep_.short_form.functions, is_this)) return;
    for (const auto& [name, macro] : sweep_.session.macros) {
      if (sweep_.macros.defined.try_emplace(name, macro).second) lent_macros_.push_back(name);
    }
  }

  void define_entry() {
    std::string name = fmt::format("{}.{}", kernel_.kernel.name, function_->name);
    if (sweep_.symbols.is_defined(sweep_.symbols.global(name))) name += fmt::format(".{}", index_);
    entry_ = &sweep_.symbols.global(name);
    attempt(sweep_, [&] { define_label(sweep_, *entry_, nullptr); });
    entry_->type = llvm::ELF::STT_FUNC;
  }

  void begin() {
    Symbols& symbols = sweep_.symbols;
    kernel_.functions->open = index_;
    self().code = {sweep_.sections.index(), static_cast<uint32_t>(sweep_.here().number)};
    define_entry();
    open_scope(sweep_, {function_->place, true});
    for (const auto& [name, value, kind, place] : function_->captures) {
      symbols.define(symbols.local(name), value, kind, place);
    }
    self().scope = kernel_.scopes.size();
    open_scope(sweep_, {function_->place, true});
    kernel_.settings = function_->settings;
    for (size_t number = 0; number < self().parameters.size(); ++number) {
      const Register reg = self().parameters[number];
      const std::string& name = self().function->parameters[number].name;
      symbols.define(symbols.local(name), {.reg = reg}, Symbol::Kind::declared, function_->place);
      kernel_.hold(reg);
      kernel_.name(name, reg);
    }
  }

  void end() {
    if (sweep_.sections.index() != self().code.section) {
      sweep_.sections.select(sweep_.object.sections[self().code.section].name);
    }
    if (!kernel_.scopes[self().scope].keeps.empty()) {
      attempt(sweep_, [&] { define_label(sweep_, sweep_.symbols.at_depth(exit_label, depth_ + 2), nullptr); });
    }
    close_implied_scope(sweep_, depth_ + 1);
    if (kernel_.falls_through) attempt(sweep_, [&] { emit_return(sweep_); });
    close_implied_scope(sweep_, depth_);
    for (const Register reg : self().parameters) {
      if (sweep_.short_form.variables[reg.variable].parameter_of == index_) kernel_.release(reg);
    }
    kernel_.release(self().link);
    sweep_.short_form.variables[self().link.variable].is_outer_link = !self().callees.empty();
    self().code.end = sweep_.here().number;
    entry_->size = self().code.end - self().code.start;
    kernel_.functions->open.reset();
  }

  /// The mistake may be the call's, where that decides what a parameter is.
  void explain_shapes() {
    std::string shapes;
    for (size_t number = 0; const FunctionParameter& each : self().function->parameters) {
      const Register shape = self().shapes[number++];
      if (each.file != RegisterFile::none) continue;
      shapes += fmt::format("{} '{}' {}", shapes.empty() ? ", which makes" : ",", each.name, describe_shape(shape));
    }
    sweep_.diagnostics.note({self().first_call},
                            fmt::format("in function '{}', called here{}", function_->name, shapes));
  }

  Sweep& sweep_;
  ShortKernel& kernel_ = *sweep_.kernel();
  size_t index_;
  std::shared_ptr<const Function> function_;  ///< It may have been defined since it was called.
  unsigned depth_ = sweep_.symbols.depth();
  Symbol* entry_ = nullptr;
  std::vector<llvm::StringRef> lent_macros_;
};

/// Whether a call that came before a definition saw the same in the previous sweep's.
bool is_same_function(const Functions::value_type& a, const Functions::value_type& b) {
  const Function &one = *a.second, &other = *b.second;
  return a.first == b.first && one.parameters == other.parameters &&
         (a.first.first != of_any_kernel || one.captures == other.captures) &&
         std::ranges::equal(one.body.lines, other.body.lines, {}, &Line::text, &Line::text);
}

}  // namespace

constexpr Directives function_directives = {
    {".func", define_function},
    {".end_func", end_function},
    {".endfunc", end_function},
};

std::shared_ptr<const Function> find_function(Sweep& sweep, std::string_view name) {
  for (const size_t owner : {sweep.kernel() ? sweep.kernel()->number : of_any_kernel, of_any_kernel}) {
    for (const Functions* functions : {&sweep.short_form.functions, &sweep.session.functions}) {
      if (const auto found = functions->find({owner, std::string(name)}); found != functions->end()) {
        return found->second;
      }
    }
  }
  return nullptr;
}

void emit_subroutines(Sweep& sweep) {
  ShortKernel& kernel = *sweep.kernel();
  for (size_t index = 0; index < kernel.functions->subroutines.size(); ++index) SubroutineEmitter(sweep, index).run();
  kernel.found.subroutine_count = kernel.functions->subroutines.size();
  connect_calls(sweep);
}

void emit_return(Sweep& sweep) {
  ShortKernel& kernel = *sweep.kernel();
  Subroutine& subroutine = kernel.functions->subroutines[*kernel.functions->open];
  if (subroutine.scope < kernel.scopes.size() && !kernel.scopes[subroutine.scope].keeps.empty()) {
    Cursor label(exit_label);
    return sweep.emitter.assemble("s_branch", label);
  }
  sweep.emitter.emit(make_statement("s_setpc_b64", {subroutine.link}));
  sweep.memory.add(cost::table_entry);
  subroutine.returns.push_back(sweep.emitter.emitted().back().offset);
}

void finish_functions(Sweep& sweep) {
  Session& session = sweep.session;
  const Functions& functions = sweep.short_form.functions;
  if (!sweep.short_form.has_calls) return;
  sweep.must_repeat |= !std::ranges::equal(functions, session.functions, is_same_function);
  session.functions = functions;
  session.macros = sweep.macros.defined;
}

}  // namespace gcnkit::as
