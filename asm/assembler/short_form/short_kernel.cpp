#include "asm/assembler/short_form/short_kernel.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"

namespace gcnkit::as {
namespace {

RegisterSet bits_of(Register reg) { return ~RegisterSet() >> (max_registers - reg.count) << reg.first; }

bool is_allocated_file(RegisterFile file) { return file >= RegisterFile::vgpr && file <= RegisterFile::agpr; }

}  // namespace

Register ShortKernel::allocate(const Processor& processor, RegisterFile file, unsigned count, const char* at) {
  const bool is_scalar = file == RegisterFile::sgpr;
  const unsigned limit = is_scalar ? most_sgprs(processor) : max_registers;
  const unsigned alignment = is_scalar ? isa::scalar_alignment(count) : isa::vector_alignment(processor, count);
  const RegisterSet unavailable = taken.of(file) | plan.raw.of(file);
  for (unsigned first = 0, run = 0; first + count <= limit;) {
    if (unavailable[first + run]) {
      first = (first + run + alignment) & -alignment;
      run = 0;
    } else if (++run == count) {
      const Register reg{file, false, static_cast<uint16_t>(first), static_cast<uint16_t>(count)};
      reserve(reg);
      return reg;
    }
  }
  const std::string_view name = is_scalar ? "SGPR" : file == RegisterFile::vgpr ? "VGPR" : "AGPR";
  fail(at, fmt::format("there is no room for {} more {}{}: {} of {} are in use", count, name, count == 1 ? "" : "s",
                       unavailable.count(), limit));
}

void ShortKernel::reserve(Register reg) {
  taken.of(reg.file) |= bits_of(reg);
  next_free.of(reg.file) = std::max<unsigned>(next_free.of(reg.file), reg.first + reg.count);
}

void ShortKernel::release(Register reg) { taken.of(reg.file) &= ~bits_of(reg); }

Register ShortKernel::scratch(Scratch kind, unsigned count) {
  unsigned& needed = found.scratch[static_cast<int>(kind)];
  needed = std::max(needed, count);
  const Register planned = scratch_registers[static_cast<int>(kind)];
  return {kind == Scratch::vgprs ? RegisterFile::vgpr : RegisterFile::sgpr, false, planned.first,
          static_cast<uint16_t>(count)};
}

void ShortKernel::observe(const Statement& statement) {
  analysis_memory.add(analysis::bytes_per_instruction);
  for (const Token& token : statement.tokens) {
    const Register reg = token.reg;
    if (is_allocated_file(reg.file)) {
      next_free.of(reg.file) = std::max<unsigned>(next_free.of(reg.file), reg.first + reg.count);
    } else if (reg.file == RegisterFile::special) {
      uses_flat_scratch |= spell(reg).starts_with("flat_scratch");
    }
  }
  const std::string_view name = statement.mnemonic;
  falls_through = name != "s_endpgm" && name != "s_branch" && name != "s_setpc_b64";
}

void ShortKernel::note_raw_registers(const Statement& statement) {
  for (const Token& token : statement.tokens) {
    if (token.reg.raw && is_allocated_file(token.reg.file)) found.raw.of(token.reg.file) |= bits_of(token.reg);
  }
}

}  // namespace gcnkit::as
