#include "emulator/debug/matrices.hpp"

#include <algorithm>

#include "emulator/lifter/matrix.hpp"

namespace gcnkit::debug {
namespace {

using lifter::Element;
using lifter::MatrixProduct;
using lifter::Side;

constexpr std::string_view operand_letters = "ABCD";

analysis::Range operand_of(const CodeSite& site, char letter) {
  return letter == 'D' ? site.step.writes[0] : site.step.reads[letter - 'A'];
}

const Type& element_type(const SourceMap& source, const MatrixProduct& product, char letter) {
  if (letter >= 'C') {
    return type_of(product.sum_type() == lifter::ir::Type::i32 ? Type::Kind::signed_integer : Type::Kind::real,
                   32 * product.dwords_per_sum());
  }
  const Element element = product.element(letter == 'A' ? Side::a : Side::b);
  if (const auto small = lifter::minifloat_of(element)) return type_of(*small);
  if (element == Element::bf16) return *find_type("bf16", source.processor());
  return type_of(element == Element::i8 ? Type::Kind::signed_integer : Type::Kind::real, lifter::width_of(element));
}

Table gather(const Scope& scope, const CodeSite& site, char letter) {
  const SourceMap& source = scope.machine.source;
  const MatrixProduct product = lifter::product_of(source.processor(), site.instruction);
  const analysis::Range range = operand_of(site, letter);
  if (range.first < analysis::first_vgpr) {
    refuse("{} of {} is one number, and no matrix", letter, site.instruction.opcode->mnemonic);
  }
  const Numbers held =
      scope.read({range.first, unsigned{range.end} - range.first, &element_type(source, product, letter), all_lanes});

  const Side side = letter == 'A' ? Side::a : Side::b;
  const uint64_t size = product.size, terms = product.terms(side);
  const uint64_t rows = letter == 'B' ? terms : size, columns = letter == 'A' ? terms : size;
  Table table{held.type, {product.blocks, rows, columns}, std::vector<uint64_t>(product.blocks * rows * columns)};
  const auto place = [&](uint64_t block, uint64_t row, uint64_t column) -> uint64_t& {
    return table.codes[(block * rows + row) * columns + column];
  };
  for (unsigned line = 0; letter < 'C' && line < product.lines(); ++line) {
    for (unsigned k = 0; k < terms; ++k) {
      const auto [lane, item] = product.holder(side, k);
      (letter == 'A' ? place(line / size, line % size, k) : place(line / size, k, line % size)) =
          held.at(lane + line, item);
    }
  }
  for (unsigned lane = 0; letter >= 'C' && lane < wave_size; ++lane) {
    for (unsigned item = 0; item < product.sum_items(); ++item) {
      const auto [row, column] = product.sum_at(item, lane);
      place(row / size, row % size, column % size) = held.at(lane, item);
    }
  }
  if (product.blocks == 1) table.shape.erase(table.shape.begin());
  table.title = fmt::format(", {}{} of {} in {}", letter == 'A' && product.is_sparse ? "the stored half of " : "",
                            letter, site.instruction.opcode->mnemonic, analysis::name_of(range));
  return table;
}

/// Tries the matrix instructions from the scope's site on, and then those before it, the nearest first.
std::optional<Table> search(const Scope& scope, const auto& attempt) {
  const auto& sites = scope.machine.source.code.sites();
  for (size_t i = 0; i < sites.size(); ++i) {
    const CodeSite& site = sites[scope.site + i < sites.size() ? scope.site + i : sites.size() - 1 - i];
    if (auto table = site.step.is(analysis::is::matrix) ? attempt(site) : std::nullopt) return table;
  }
  return std::nullopt;
}

const CodeSite* matrix_writer(const Scope& scope, const Registers& registers) {
  const uint32_t writer = scope.machine.origin_of(scope.running_wave(), registers.first).site;
  const CodeSite* site = writer != none ? &scope.machine.source.site(writer) : nullptr;
  return site != nullptr && site->step.is(analysis::is::matrix) && site->step.writes[0].first == registers.first
             ? site
             : nullptr;
}

}  // namespace

Table matrix_in(const Scope& scope, const Registers& registers) {
  if (const CodeSite* writer = matrix_writer(scope, registers)) return gather(scope, *writer, 'D');
  const auto found = search(scope, [&](const CodeSite& site) -> std::optional<Table> {
    for (const char letter : operand_letters) {
      if (registers.are_vectors() && operand_of(site, letter).first == registers.first) {
        return gather(scope, site, letter);
      }
    }
    return std::nullopt;
  });
  if (!found) {
    refuse("no operand of a matrix instruction starts at {}", analysis::name_of(analysis::range(registers.first)));
  }
  return *found;
}

// Once a wave has passed a matrix instruction, D means the result that it has just made.
Table matrix_operand(const Scope& scope, char letter) {
  const SourceMap& source = scope.machine.source;
  const uint32_t previous = scope.running_wave().now.previous;
  const auto is_matrix = [&](uint32_t site) { return site != none && source.site(site).step.is(analysis::is::matrix); };
  if (is_matrix(previous) && (letter == 'D' || !is_matrix(scope.site))) {
    return gather(scope, source.site(previous), letter);
  }
  const auto found = search(scope, [&](const CodeSite& site) { return std::optional(gather(scope, site, letter)); });
  if (!found) refuse("the kernel has no matrix instruction");
  return *found;
}

bool is_matrix_result(const Scope& scope, const Registers& registers) {
  const CodeSite* writer = matrix_writer(scope, registers);
  return writer != nullptr && writer->step.writes[0] == analysis::range(registers.first, registers.count);
}

const Type* matrix_type_of(const SourceMap& source, const CodeSite& site, unsigned number) {
  for (const char letter : operand_letters) {
    if (!operand_of(site, letter).overlaps(analysis::range(number))) continue;
    return &element_type(source, lifter::product_of(source.processor(), site.instruction), letter);
  }
  return nullptr;
}

}  // namespace gcnkit::debug
