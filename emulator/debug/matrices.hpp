// The operands of matrix instructions, gathered from their lanes into rows and columns.
#pragma once

#include "emulator/debug/scope.hpp"

namespace gcnkit::debug {

/// Registers as the factor or the sum of the matrix instruction that uses them. Throws Error if none does.
Table matrix_in(const Scope& scope, const Registers& registers);
/// An operand of the nearest matrix instruction, by its letter in D = A B + C. Throws Error.
Table matrix_operand(const Scope& scope, char letter);
/// Whether the registers are the whole result of the matrix instruction that wrote them last.
bool is_matrix_result(const Scope& scope, const Registers& registers);
/// The type of the elements that a matrix instruction reads from a register; null for a scale or an index.
const Type* matrix_type_of(const SourceMap& source, const CodeSite& site, unsigned number);

}  // namespace gcnkit::debug
