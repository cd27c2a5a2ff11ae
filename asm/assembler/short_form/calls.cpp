// The statements call and ret. functions.hpp explains how functions are assembled.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/functions.hpp"
#include "asm/assembler/short_form/translator.hpp"

namespace gcnkit::as {
namespace {

std::string signature_of(const Function& function) {
  std::vector<std::string> texts;
  for (const FunctionParameter& each : function.parameters) {
    const std::string_view mark = each.role == FunctionParameter::Role::result ? "out "
                                  : each.must_return()                         ? "inout "
                                                                               : "";
    texts.push_back(fmt::format("{}{}", mark, each.name));
  }
  return fmt::format("{}({})", function.name, fmt::join(texts, ", "));
}

/// Special registers pass as SGPRs do.
RegisterFile file_for(const Value& argument) {
  return is_allocated(argument.reg.file) ? argument.reg.file : RegisterFile::sgpr;
}

/// Reads what follows the name in a call: "a, b", "(a, b)", "a -> b" or "y = b, x = a".
class ArgumentReader {
 public:
  ArgumentReader(Sweep& sweep, const Function& function)
      : sweep_(sweep), function_(function), arguments_(function.parameters.size()), places_(arguments_.size()) {}

  std::vector<Value> read(std::string_view text) {
    const size_t arrow = text.find("->");
    read_list(text.substr(0, arrow),
              [&](const FunctionParameter& each) { return arrow == text.npos || each.role != Role::result; });
    if (arrow != text.npos) {
      // A parameter that is both an input and a result may stand on either side, or on both.
      const std::string_view results = text.substr(arrow + 2);
      const bool has_inputs = std::ranges::count(results, ',') >=
                              std::ranges::count(function_.parameters, Role::result, &FunctionParameter::role);
      read_list(results, [&](const FunctionParameter& each) {
        return has_inputs ? each.must_return() : each.role == Role::result;
      });
    }
    for (size_t index = 0; index < arguments_.size() && !sweep_.unknown; ++index) check(index);
    return std::move(arguments_);
  }

 private:
  using Role = FunctionParameter::Role;

  /// "(1 + 2) * (3 + 4)" has none.
  static std::string_view without_parentheses(std::string_view text) {
    int depth = 0;
    const auto closes = [&](char c) { return (depth += c == '(' ? 1 : c == ')' ? -1 : 0) == 0; };
    const bool has_them = text.starts_with('(') && std::ranges::find_if(text, closes) == text.end() - 1;
    return has_them ? text.substr(1, text.size() - 2) : text;
  }

  std::optional<size_t> read_keyword(Cursor& cursor) const {
    Cursor lookahead = cursor;
    const std::string_view word = lookahead.word();
    if (word.empty() || !lookahead.accept('=') || lookahead.ahead() == '=') return std::nullopt;
    const auto found = std::ranges::find(function_.parameters, word, &FunctionParameter::name);
    if (found == function_.parameters.end()) {
      fail(word, fmt::format("{} has no parameter '{}'", signature_of(function_), word));
    }
    cursor = lookahead;
    return found - function_.parameters.begin();
  }

  void read_list(std::string_view text, const auto& belongs) {
    Cursor cursor(without_parentheses(trim(text)));
    for (size_t index = 0; !cursor.done(); ++index) {
      while (index < arguments_.size() && !belongs(function_.parameters[index])) ++index;
      index = read_keyword(cursor).value_or(index);
      const char* at = cursor.position();
      if (index >= arguments_.size()) fail(at, fmt::format("too many arguments for {}", signature_of(function_)));
      const Register reg = parse_register(sweep_, cursor);
      const Value value = reg ? Value{.reg = reg} : evaluate(sweep_, cursor);
      is_known(sweep_, value, at);
      if (places_[index] != nullptr && (!reg || reg != arguments_[index].reg)) {
        fail(at, fmt::format("'{}' already has another argument", function_.parameters[index].name));
      }
      arguments_[index] = value;
      places_[index] = at;
      cursor.accept(',');
    }
  }

  void check(size_t index) {
    const FunctionParameter& parameter = function_.parameters[index];
    if (places_[index] == nullptr) {
      fail(nullptr, fmt::format("{} needs an argument for '{}'", signature_of(function_), parameter.name));
    }
    if (parameter.file == RegisterFile::agpr && !has(sweep_.processor(), Feature::agprs)) {
      refuse(index, fmt::format("is in AGPRs, and {} has none", sweep_.processor().name));
    }
    arguments_[index].reg ? check_register(index) : convert_constant(index);
  }

  [[noreturn]] void refuse(size_t index, std::string_view reason) const {
    fail(places_[index],
         fmt::format("'{}' of function '{}' {}", function_.parameters[index].name, function_.name, reason));
  }

  void check_register(size_t index) const {
    const FunctionParameter& parameter = function_.parameters[index];
    const Register reg = arguments_[index].reg;
    const bool is_scalar = file_for(arguments_[index]) == RegisterFile::sgpr;
    if (parameter.count != 0 && reg.count != parameter.count) {
      refuse(index,
             fmt::format("takes {} register{}, not {}", parameter.count, parameter.count == 1 ? "" : "s", reg.count));
    }
    if (parameter.file == RegisterFile::sgpr && !is_scalar && parameter.role != Role::result) {
      refuse(index,
             "is scalar, and this has a value in each lane; pass what v_readfirstlane_b32 gives, or make it a vgpr");
    }
    if (parameter.must_return() && is_scalar && parameter.file != RegisterFile::none &&
        parameter.file != RegisterFile::sgpr) {
      refuse(index, "returns a value in each lane, which a scalar register cannot hold");
    }
    for (size_t other = 0; other < index && parameter.must_return(); ++other) {
      if (function_.parameters[other].must_return() && overlap(reg, arguments_[other].reg)) {
        refuse(index, fmt::format("would return in the same register as '{}'", function_.parameters[other].name));
      }
    }
  }

  /// Leaves the constant's bits in its number.
  void convert_constant(size_t index) {
    const FunctionParameter& parameter = function_.parameters[index];
    Value& value = arguments_[index];
    if (parameter.must_return()) refuse(index, "is a result, so it needs a register");
    if (value.is_address()) refuse(index, "takes a register or a number, not an address");
    if (value.number == 0) return;
    const bool takes_float = parameter.type.starts_with('f');
    if (parameter.count > 2 || (parameter.count == 2 && !parameter.type.empty() && size_of_type(parameter.type) != 8)) {
      refuse(index, "is a tuple, and the only constant that fills one is 0");
    }
    if (takes_float && !value.real && !value.is_bits) {
      refuse(index, fmt::format("takes a float; write {}.0, or the bits in hex", value.number));
    }
    if (value.real && !parameter.type.empty() && (!takes_float || parameter.type == "f16")) {
      refuse(index, takes_float ? "takes the bits of an f16, in hex" : "takes an integer");
    }
    if (parameter.count == 2) return;
    const bool fits =
        value.real ? std::abs(value.as_real()) <= FLT_MAX : value.number >= INT32_MIN && value.number <= UINT32_MAX;
    if (!fits) refuse(index, "has 32 bits, and this value does not fit");
    if (value.real) value.number = std::bit_cast<int32_t>(static_cast<float>(value.as_real()));
  }

  Sweep& sweep_;
  const Function& function_;
  std::vector<Value> arguments_;
  std::vector<const char*> places_;
};

/// Emits one call, with the moves that its plan asks for.
class CallEmitter {
 public:
  CallEmitter(Sweep& sweep, const std::shared_ptr<const Function>& function, std::vector<Value> arguments)
      : sweep_(sweep), call_{0, std::move(arguments), sweep.reader.place()} {
    if (sweep.sections.index() != kernel_.kernel.entry.section) fail(nullptr, "a call must be in its kernel's section");
    call_.callee = subroutine_for(function);
    if (functions_.open) add_edge(*functions_.open);
  }

  void run() {
    call_.code = {sweep_.sections.index(), offset()};
    const Subroutine& callee = functions_.subroutines[call_.callee];
    const CallPlan* plan = plan_of(call_.callee);
    if (plan == nullptr) {
      far_call(callee.link, false);
    } else {
      call_as_planned(callee, *plan);
    }
    call_.code.end = offset();
    sweep_.memory.add(2 * (sizeof call_ + sizeof(TranslatedCode)) + call_.arguments.size() * sizeof(Value));
    kernel_.translations.push_back({call_.code, call_.place, moves_vectors_});
    functions_.calls.push_back(std::move(call_));
  }

 private:
  uint32_t offset() const { return sweep_.here().number; }
  void code(std::string_view mnemonic, const std::vector<Tokens>& operands) {
    sweep_.emitter.emit(make_statement(mnemonic, operands));
  }

  const CallPlan* plan_of(size_t subroutine) const {
    const std::vector<CallPlan>& plans = sweep_.session.allocations[kernel_.number].calls;
    if (plans.empty()) return nullptr;
    if (subroutine >= plans.size() || plans[subroutine].parameters.size() != call_.arguments.size()) {
      fail(nullptr, "this call depends on the kernel's own addresses or register numbers");
    }
    return &plans[subroutine];
  }

  size_t subroutine_for(const std::shared_ptr<const Function>& function) {
    Subroutine fresh{function, call_.place, functions_.open};
    for (size_t index = 0; const FunctionParameter& each : function->parameters) {
      const Value& argument = call_.arguments[index++];
      fresh.shapes.push_back({.file = each.file != RegisterFile::none ? each.file : file_for(argument),
                              .count = each.count != 0 ? each.count : std::max<uint16_t>(argument.reg.count, 1)});
    }
    std::vector<Subroutine>& subroutines = functions_.subroutines;
    const size_t number =
        std::ranges::find_if(subroutines,
                             [&](const Subroutine& each) {
                               return each.function->name == function->name && each.shapes == fresh.shapes;
                             }) -
        subroutines.begin();
    if (number != subroutines.size()) return number;
    if (number == max_subroutines) {
      give_up(nullptr, fmt::format("a kernel calls at most {} functions", max_subroutines));
    }
    refuse_recursion(function->name);
    const CallPlan* plan = plan_of(number);
    const auto allocate = [&](Register shape, std::string_view name) {
      const Register reg = kernel_.allocate(shape.file, shape.count);
      Variable& variable = sweep_.short_form.variables.back();
      variable.local_of.reset();
      variable.parameter_of = number;
      kernel_.name(fmt::format("{}.{}", function->name, name), reg, /*is_in_scope=*/false);
      return reg;
    };
    for (size_t index = 0; index < fresh.shapes.size(); ++index) {
      fresh.parameters.push_back(plan != nullptr && plan->parameters[index].is_shared
                                     ? call_.arguments[index].reg
                                     : allocate(fresh.shapes[index], function->parameters[index].name));
    }
    fresh.link = allocate({.file = RegisterFile::sgpr, .count = 2}, "return");
    sweep_.memory.add(cost::definition + 4 * sizeof(Register) * fresh.shapes.size());
    subroutines.push_back(std::move(fresh));
    return number;
  }

  [[noreturn]] static void recursion(const std::vector<std::string_view>& chain) {
    fail(nullptr,
         fmt::format("this call is recursive ({} -> {}), and a function has only one set of registers; use a loop",
                     fmt::join(chain, " -> "), chain.front()));
  }

  /// Arguments of other shapes make another subroutine, so the first calls of each must be looked at too.
  void refuse_recursion(std::string_view name) const {
    std::vector<std::string_view> chain;
    for (std::optional<size_t> caller = functions_.open; caller;) {
      const Subroutine& subroutine = functions_.subroutines[*caller];
      chain.insert(chain.begin(), subroutine.function->name);
      if (chain.front() == name) recursion(chain);
      caller = subroutine.first_caller;
    }
  }

  bool leads_to(size_t from, size_t goal, std::vector<bool>& seen, std::vector<std::string_view>& chain) const {
    if (seen[from]) return false;
    seen[from] = true;
    const Subroutine& subroutine = functions_.subroutines[from];
    sweep_.session.budget.spend_work(16 * (1 + subroutine.callees.size()));
    chain.push_back(subroutine.function->name);
    const auto leads = [&](size_t next) { return leads_to(next, goal, seen, chain); };
    if (from == goal || std::ranges::any_of(subroutine.callees, leads)) return true;
    chain.pop_back();
    return false;
  }

  void add_edge(size_t caller) {
    if (std::ranges::count(functions_.subroutines[caller].callees, call_.callee) != 0) return;
    std::vector<bool> seen(functions_.subroutines.size());
    if (std::vector<std::string_view> chain; leads_to(call_.callee, caller, seen, chain)) recursion(chain);
    functions_.subroutines[caller].callees.push_back(call_.callee);
  }

  void jump(std::string_view mnemonic, const std::vector<Tokens>& operands) {
    code(mnemonic, operands);
    call_.jump = sweep_.emitter.emitted().back().offset;
  }

  void far_call(Register link, bool keeps_scc) {
    const auto find_target = [&] {
      code("s_getpc_b64", {link});
      call_.origin = offset();
      code("s_add_u32", {link.part(0), link.part(0), placeholder});
      call_.literal = offset() - 4;
      code("s_addc_u32", {link.part(1), link.part(1), functions_.open && call_.callee < *functions_.open ? -1 : 0});
    };
    keeps_scc ? keep_scc_around(sweep_, find_target) : find_target();
    jump("s_swappc_b64", {link, link});
  }

  void call_as_planned(const Subroutine& callee, const CallPlan& plan) {
    const Register exec = register_named("exec");
    const bool passes_all_lanes = plan.reads_other_lanes && has_vector_moves(callee, plan, &CallPlan::Parameter::in);
    const bool restores_lanes = plan.changes_exec && has_vector_moves(callee, plan, &CallPlan::Parameter::out);
    const Register at_call = passes_all_lanes || restores_lanes ? temporary(RegisterFile::sgpr, 2) : Register{};
    pass(callee, plan, &CallPlan::Parameter::in, false);
    if (at_call) code("s_mov_b64", {at_call, exec});
    if (passes_all_lanes) code("s_mov_b64", {exec, -1});
    pass(callee, plan, &CallPlan::Parameter::in, true);
    if (passes_all_lanes) code("s_mov_b64", {exec, at_call});

    if (sweep_.session.allocations[kernel_.number].calls_are_near) {
      jump("s_call_b64", {callee.link, 0});
      call_.origin = offset();
    } else {
      far_call(callee.link, true);
    }

    const Register at_return = restores_lanes ? temporary(RegisterFile::sgpr, 2) : Register{};
    if (restores_lanes) code("s_mov_b64", {at_return, exec});
    if (restores_lanes) code("s_mov_b64", {exec, at_call});
    pass(callee, plan, &CallPlan::Parameter::out, true);
    if (restores_lanes) code("s_mov_b64", {exec, at_return});
    pass(callee, plan, &CallPlan::Parameter::out, false);
    for (const Register reg : temporaries_) kernel_.release(reg);
  }

  Register temporary(RegisterFile file, unsigned count) {
    return temporaries_.emplace_back(kernel_.allocate(file, count));
  }

  using Direction = RegisterSet CallPlan::Parameter::*;

  /// The destination of a parameter's moves, if it has any.
  Register destination(const Subroutine& callee, const CallPlan& plan, Direction direction, size_t index) const {
    if (plan.parameters[index].is_shared || (plan.parameters[index].*direction).none()) return {};
    if (direction == &CallPlan::Parameter::in) return callee.parameters[index];
    return can_receive(call_.arguments[index], callee.shapes[index]) ? call_.arguments[index].reg : Register{};
  }

  static bool is_vector(Register reg) { return reg.file == RegisterFile::vgpr || reg.file == RegisterFile::agpr; }

  bool has_vector_moves(const Subroutine& callee, const CallPlan& plan, Direction direction) const {
    for (size_t index = 0; index < plan.parameters.size(); ++index) {
      if (is_vector(destination(callee, plan, direction, index))) return true;
    }
    return false;
  }

  void pass(const Subroutine& callee, const CallPlan& plan, Direction direction, bool of_vectors) {
    for (size_t index = 0; index < plan.parameters.size(); ++index) {
      const Register to = destination(callee, plan, direction, index);
      if (!to || is_vector(to) != of_vectors) continue;
      const bool is_input = direction == &CallPlan::Parameter::in;
      move(to, is_input ? call_.arguments[index] : Value{.reg = callee.parameters[index]},
           plan.parameters[index].*direction);
    }
  }

  /// The halves of a special register follow it in their table.
  static Register word_of(Register reg, unsigned index) {
    return reg.part(index + (reg.file == RegisterFile::special && reg.count == 2 ? 1 : 0));
  }

  void move(Register to, const Value& from, const RegisterSet& words) {
    const auto has_pair = [](Register reg, unsigned index) {
      return reg && !is_vector(reg) && (reg.file == RegisterFile::special || (reg.first + index) % 2 == 0);
    };
    for (unsigned index = 0; index < to.count; ++index) {
      if (!words[index]) continue;
      if (index + 1 < to.count && words[index + 1] && has_pair(to, index) && has_pair(from.reg, index)) {
        code("s_mov_b64", {to.part(index, 2), from.reg.part(index, 2)});
        ++index;
      } else {
        const auto bits = static_cast<int32_t>(index < 2 ? from.number >> 32 * index : 0);
        move_word(word_of(to, index), from.reg ? Tokens(word_of(from.reg, index)) : Tokens(bits));
      }
    }
  }

  void move_word(Register to, const Tokens& from) {
    const RegisterFile source = from.front().reg.file;
    moves_vectors_ |= is_vector(to);
    if (!is_vector(to)) return code("s_mov_b32", {to, from});
    if (to.file == RegisterFile::vgpr) {
      return code(source == RegisterFile::agpr ? "v_accvgpr_read_b32" : "v_mov_b32", {to, from});
    }
    if (source == RegisterFile::agpr && has(sweep_.processor(), Feature::unified_vgprs)) {
      return code("v_accvgpr_mov_b32", {to, from});
    }
    if (source == RegisterFile::vgpr || (source == RegisterFile::none && is_inline_integer(from.front().value))) {
      return code("v_accvgpr_write_b32", {to, from});
    }
    if (!relay_) relay_ = temporary(RegisterFile::vgpr, 1);
    move_word(relay_, from);
    move_word(to, relay_);
  }

  Sweep& sweep_;
  ShortKernel& kernel_ = *sweep_.kernel();
  KernelFunctions& functions_ = *kernel_.functions;
  Call call_;
  std::vector<Register> temporaries_;
  Register relay_{};  ///< Most values reach an AGPR only through a VGPR.
  bool moves_vectors_ = false;
};

[[noreturn]] void refuse_unknown_function(Sweep& sweep, std::string_view name) {
  if (sweep.macros.defined.contains(name)) fail(name, fmt::format("'{}' is a macro, so write it without 'call'", name));
  fail(name, fmt::format("unknown function '{0}'; define it between '.func {0}' and '.end_func'", name));
}

void call_function(Sweep& sweep, Cursor& cursor) {
  if (!sweep.kernel()) fail(nullptr, "a call belongs between .kernel and .end_kernel, or in a function");
  if (!starts_name(cursor.peek())) fail(cursor.at, "write 'call NAME', and then any arguments");
  const std::string_view name = cursor.word();
  sweep.short_form.has_calls = true;
  const std::shared_ptr<const Function> function = find_function(sweep, name);
  if (!function) refuse_unknown_function(sweep, name);
  if (!function->is_sound) return;
  cursor.accept(',');
  std::vector<Value> arguments = ArgumentReader(sweep, *function).read(cursor.rest());
  if (!sweep.unknown) CallEmitter(sweep, function, std::move(arguments)).run();
}

}  // namespace

bool can_receive(const Value& argument, Register shape) {
  return argument.reg && (shape.file == RegisterFile::sgpr || file_for(argument) != RegisterFile::sgpr);
}

bool assemble_call(Sweep& sweep, std::string_view word, Cursor& cursor) {
  if (equals_folded(word, "call")) {
    call_function(sweep, cursor);
  } else if (equals_folded(word, "ret") || equals_folded(word, "return")) {
    if (!sweep.kernel() || !sweep.kernel()->functions->open) {
      fail(word, "this belongs between .func and .end_func; a kernel ends with s_endpgm");
    }
    if (!cursor.done()) fail(cursor.at, "this takes no value; write to a result, as in '.func NAME x -> result'");
    emit_return(sweep);
  } else if (!sweep.short_form.functions.empty() && isa::find_opcode(word).name.empty() && find_function(sweep, word)) {
    fail(word, fmt::format("'{0}' is a function, so write 'call {0}'", word));
  } else {
    return false;
  }
  return true;
}

void connect_calls(Sweep& sweep) {
  const KernelFunctions& functions = *sweep.kernel()->functions;
  for (const Call& call : functions.calls) {
    const int64_t distance = int64_t{functions.subroutines[call.callee].code.start} - call.origin, words = distance / 4;
    std::string& bytes = sweep.object.sections[call.code.section].bytes;
    if (call.literal) {
      std::memcpy(&bytes[*call.literal], &distance, 4);
    } else if (words == static_cast<int16_t>(words)) {
      std::memcpy(&bytes[call.jump], &words, 2);
    } else {
      sweep.diagnostics.error({call.place}, "the inserted waits put this call's function out of reach");
    }
  }
}

isa::StatedJumps jumps_of_functions(const ShortKernel& kernel) {
  isa::StatedJumps jumps;
  for (const Call& call : kernel.functions->calls) {
    const Subroutine& callee = kernel.functions->subroutines[call.callee];
    const uint64_t section = kernel.sweep.object.address_of(call.code.section, 0);
    jumps[section + call.jump].insert(section + callee.code.start);
    kernel.sweep.session.budget.spend_work(256 * callee.returns.size());
    for (const uint32_t each : callee.returns) jumps[section + each].insert(section + call.jump + 4);
  }
  return jumps;
}

}  // namespace gcnkit::as
