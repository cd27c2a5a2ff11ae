#include "stencil/schedules/cell_update.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <set>

namespace gcnkit::schedules {
namespace {

bool is_inline_constant(float value) {
  const float size = std::fabs(value);
  return std::bit_cast<uint32_t>(value) == 0 || size == 0.5F || size == 1 || size == 2 || size == 4;
}

/// Instructions are first written on temporaries that are each set once, and spelt "<t7>" for a VGPR, "<c7>" for a
/// tuple of cells or "<m7>" for a lane mask. Those that are never needed together then get one name.
class CellWriter {
 public:
  CellWriter(const Stencil& stencil, const CellOperands& operands)
      : stencil_(stencil),
        nodes_(stencil.update.nodes),
        operands_(operands),
        cells_(std::max(operands.columns, 1U),
               {std::vector<std::string>(nodes_.size()), std::vector<std::string>(nodes_.size())}) {}

  void write(Assembly& out) {
    for (const unsigned field : stencil_.computed) results_.try_emplace(*stencil_.field(field).next, field);
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      for (column_ = 0; column_ < cells_.size(); ++column_) compute(id);
    }
    for (const unsigned field : stencil_.computed) {
      for (column_ = 0; column_ < cells_.size(); ++column_) {
        const std::string next = in_vgpr(*stencil_.field(field).next);
        if (next != result(field)) body_.code("v_mov_b32 {}, {}", result(field), next);
      }
    }
    name_temporaries(out);
  }

 private:
  /// For each node its VGPR, if it has one yet, and likewise the lanes in which it is true.
  struct CellState {
    std::vector<std::string> values;
    std::vector<std::string> masks;
  };

  std::string& value(NodeId id) { return cells_[column_].values[id]; }
  std::string& mask(NodeId id) { return cells_[column_].masks[id]; }

  std::string element(const std::string& tuple, int64_t column) const {
    return operands_.columns == 0 ? tuple : fmt::format("{}[{}]", tuple, column);
  }

  std::string result(unsigned field) const { return element(operands_.result(field), column_); }

  std::string temporary(char kind) { return fmt::format("<{}{}>", kind, temporaries_++); }

  const std::string& destination(NodeId id) {
    return value(id) = results_.contains(id) ? result(results_[id]) : temporary('t');
  }

  /// Neighbours along x share their loads. Only the latest are used again, lest they all stay in registers.
  std::string fetched(const Read& read) {
    constexpr size_t most_registers = 24;
    if (std::string held = operands_.held ? operands_.held(read) : ""; !held.empty()) return held;
    const auto found = std::ranges::find(loaded_, read, &std::pair<Read, std::string>::first);
    if (found != loaded_.end()) {
      std::rotate(found, found + 1, loaded_.end());
    } else {
      if (loaded_.size() * cells_.size() >= most_registers) loaded_.erase(loaded_.begin());
      operands_.load(body_, read, loaded_.emplace_back(read, temporary(operands_.columns == 0 ? 't' : 'c')).second);
    }
    return loaded_.back().second;
  }

  void fetch(NodeId id) {
    for (int column = 0; CellState& cell : cells_) {
      Read read{nodes_[id].field, nodes_[id].offset};
      const int64_t within = wrapped(read.offset[x_axis] + column, std::ssize(cells_));
      read.offset[x_axis] += column++ - static_cast<int>(within);
      cell.values[id] = element(fetched(read), within);
    }
  }

  /// Fetches a read, and the next few.
  void fetch_from(NodeId first) {
    unsigned wanted = operands_.loads_ahead + 1;
    for (NodeId id = first; id < nodes_.size() && wanted != 0; ++id) {
      if (nodes_[id].operation != Operation::read) continue;
      if (value(id).empty()) fetch(id);
      --wanted;
    }
  }

  /// Numbers, signs and truths are put in a VGPR only where one is needed.
  std::string in_vgpr(NodeId id) {
    if (!value(id).empty()) return value(id);
    const Node& node = nodes_[id];
    if (node.operation == Operation::number) {
      const std::string copy = temporary('t');
      body_.code("v_mov_b32 {}, {}", copy, spelling_of(node.value));
      return copy;
    }
    if (node.operation == Operation::negate || node.operation == Operation::abs) {
      const std::string operand = in_vgpr(node.operands[0]);
      const bool negates = node.operation == Operation::negate;
      body_.code("v_{}_b32 {}, {}, {}", negates ? "xor" : "and", destination(id), negates ? "0x80000000" : "0x7fffffff",
                 operand);
    } else {
      body_.code("v_cndmask_b32 {}, 0, 1.0, {}", destination(id), mask(id));
    }
    return value(id);
  }

  std::string in_vgpr_or_inline(NodeId id) {
    const Node& node = nodes_[id];
    return node.operation == Operation::number && is_inline_constant(node.value) ? spelling_of(node.value)
                                                                                 : in_vgpr(id);
  }

  std::string with_modifiers(NodeId id) {
    const bool negates = nodes_[id].operation == Operation::negate;
    if (negates) id = nodes_[id].operands[0];
    const bool is_absolute = nodes_[id].operation == Operation::abs;
    const std::string operand = is_absolute ? '|' + in_vgpr(nodes_[id].operands[0]) + '|' : in_vgpr(id);
    return negates ? '-' + operand : operand;
  }

  /// The sources of an instruction on reals. It can read one SGPR, so its first large constant goes there.
  std::string sources(const std::vector<NodeId>& operands) {
    std::vector<std::string> texts;
    std::optional<float> in_sgpr;
    for (const NodeId id : operands) {
      const Node& node = nodes_[id];
      if (node.operation != Operation::number) {
        texts.push_back(with_modifiers(id));
      } else if (is_inline_constant(node.value) || in_sgpr) {
        texts.push_back(in_vgpr_or_inline(id));
      } else {
        in_sgpr = node.value;
        texts.emplace_back("number");
        body_.code("s_mov_b32 number, {}{}", spelling_of(node.value), comment_on(node));
        uses_number_ = true;
      }
    }
    return fmt::to_string(fmt::join(texts, ", "));
  }

  static std::string comment_on(const Node& node) { return node.name.empty() ? "" : "  // " + node.name; }

  std::string as_mask(NodeId id) {
    if (mask(id).empty()) {
      const std::string source = sources({id});
      body_.code("v_cmp_neq_f32 {}, 0, {}", mask(id) = temporary('m'), source);
    }
    return mask(id);
  }

  void compute(NodeId id) {
    const Node& node = nodes_[id];
    const std::vector<NodeId>& operands = node.operands;
    const auto to_value = [&](std::string_view instruction, const std::string& from) {
      body_.code("{} {}{}{}{}", instruction, destination(id), from.empty() ? "" : ", ", from, comment_on(node));
    };
    const auto to_mask = [&](std::string_view instruction, const std::string& from) {
      body_.code("{} {}, {}{}", instruction, mask(id) = temporary('m'), from, comment_on(node));
    };
    const auto each = [&](std::string (CellWriter::*form)(NodeId), const std::vector<NodeId>& ids) {
      std::vector<std::string> texts;
      for (const NodeId operand : ids) texts.push_back((this->*form)(operand));
      return fmt::to_string(fmt::join(texts, ", "));
    };
    const auto call = [&](std::string_view macro) { to_value(macro, each(&CellWriter::in_vgpr, operands)); };
    switch (node.operation) {
      case Operation::number:
      case Operation::negate:
      case Operation::abs: return;
      case Operation::read: return fetch_from(id);
      case Operation::sqrt: return call("stencil_sqrt");
      case Operation::exp: return call("stencil_exp");
      case Operation::divide: return call("stencil_divide");
      case Operation::call: return call(node.macro);
      case Operation::add: return to_value("v_add_f32", sources(operands));
      case Operation::subtract: return to_value("v_sub_f32", sources(operands));
      case Operation::multiply: return to_value("v_mul_f32", sources(operands));
      case Operation::min: return to_value("v_min_f32", sources(operands));
      case Operation::max: return to_value("v_max_f32", sources(operands));
      case Operation::fma: return to_value("v_fma_f32", sources(operands));
      case Operation::less: return to_mask("v_cmp_lt_f32", sources(operands));
      case Operation::less_equal: return to_mask("v_cmp_le_f32", sources(operands));
      case Operation::equal: return to_mask("v_cmp_eq_f32", sources(operands));
      case Operation::not_equal: return to_mask("v_cmp_neq_f32", sources(operands));
      case Operation::logical_not: return to_mask("s_andn2_b64", "exec, " + as_mask(operands[0]));
      case Operation::logical_and: return to_mask("s_and_b64", each(&CellWriter::as_mask, operands));
      case Operation::logical_or: return to_mask("s_or_b64", each(&CellWriter::as_mask, operands));
      case Operation::select: {
        const std::string choices = each(&CellWriter::in_vgpr_or_inline, {operands[2], operands[1]});
        return to_value("v_cndmask_b32", choices + ", " + as_mask(operands[0]));
      }
    }
  }

  /// A name is free again from the line after its last use.
  void name_temporaries(Assembly& out) const {
    const std::string& text = body_.text;
    const auto token_at = [&](size_t at) { return text.substr(at, text.find('>', at) + 1 - at); };
    std::map<std::string, size_t> last_uses;
    for (size_t at = text.find('<'); at != std::string::npos; at = text.find('<', at + 1)) last_uses[token_at(at)] = at;
    std::map<std::string, unsigned> numbers;
    std::map<char, std::vector<size_t>> busy_until;
    std::string named;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '<') {
        named += text[at];
        continue;
      }
      const std::string token = token_at(at);
      if (!numbers.contains(token)) {
        std::vector<size_t>& ends = busy_until[token[1]];
        numbers[token] = std::ranges::find_if(ends, [&](size_t end) { return end < at; }) - ends.begin();
        ends.resize(std::max<size_t>(ends.size(), numbers[token] + 1));
        ends[numbers[token]] = text.find('\n', last_uses[token]);
      }
      named += fmt::format("{}{}", token[1] == 't' ? "t." : token[1] == 'c' ? "cells." : "mask.", numbers[token]);
      at += token.size() - 1;
    }
    std::vector<std::string> vgprs, sgprs(uses_number_ ? 1 : 0, "number");
    for (size_t i = 0; i < busy_until['t'].size(); ++i) vgprs.push_back(fmt::format("t.{}", i));
    for (size_t i = 0; i < busy_until['c'].size(); ++i) vgprs.push_back(fmt::format("cells.{}[{}]", i, cells_.size()));
    for (size_t i = 0; i < busy_until['m'].size(); ++i) sgprs.push_back(fmt::format("mask.{}[2]", i));
    if (!vgprs.empty()) out.line(".vgpr {}", fmt::join(vgprs, ", "));
    if (!sgprs.empty()) out.line(".sgpr {}", fmt::join(sgprs, ", "));
    out.text += named;
  }

  const Stencil& stencil_;
  const std::vector<Node>& nodes_;
  const CellOperands& operands_;
  std::map<NodeId, unsigned> results_;  ///< the field whose next value a node is
  std::vector<CellState> cells_;
  unsigned column_ = 0;                               ///< of the cell that is being written
  std::vector<std::pair<Read, std::string>> loaded_;  ///< by their last use
  Assembly body_;
  unsigned temporaries_ = 0;
  bool uses_number_ = false;
};

}  // namespace

// The assembler reads a real number as a double, and takes one without a point for an integer.
std::string spelling_of(float value) {
  const std::string shortest = fmt::format("{}", value);
  if (!std::isnormal(value) || static_cast<float>(std::stod(shortest)) != value) {
    return std::bit_cast<uint32_t>(value) == 0 ? "0" : fmt::format("{:#x}", std::bit_cast<uint32_t>(value));
  }
  return shortest.find_first_of(".e") == std::string::npos ? shortest + ".0" : shortest;
}

std::string name_of(const Stencil& stencil, const Read& read) {
  std::string name = stencil.field(read.field).name;
  for (const unsigned axis : all_axes) {
    const int offset = read.offset[axis];
    if (offset != 0) name += fmt::format(".{}{}{}", axis_names[axis], offset < 0 ? 'm' : 'p', std::abs(offset));
  }
  return read.offset == Offset{} ? name + ".here" : name;
}

void write_cell_update(Assembly& out, const Stencil& stencil, const CellOperands& operands) {
  CellWriter(stencil, operands).write(out);
}

}  // namespace gcnkit::schedules
