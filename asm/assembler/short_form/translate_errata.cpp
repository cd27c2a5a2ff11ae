// Moves the address of an access to scratch registers where the hardware would go wrong with the one that was written.
// analysis/errata.cpp warns of the same in code that is not translated.
#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::as {
namespace {

class AddressMover : public Translator {
 public:
  using Translator::Translator;

  Statement moved;

 private:
  bool translate() override { return statement_.has(Trait::scratch) ? scratch_access() : scalar_load(); }

  /// A negative offset is safe from a VGPR, and a move there leaves SCC alone.
  bool scratch_access() {
    if (!target_has(Erratum::negative_scratch_offset) || split() < 2 || offset_ >= 0) return false;
    const size_t last = operands_.size() - 1, index = loads() && last == 2 ? 1 : 0;
    if (!reg(last)) return false;
    sweep_.session.encoder->encode(statement_);  // Its errors are about what was written.
    const Register address = scratch(ScratchKind::vgprs, 1);
    reg(index) ? code("v_add_u32", {address, reg(last), reg(index)}) : code("v_mov_b32", {address, reg(last)});
    operands_[index] = address;
    operands_[last] = Tokens::flag("off");
    moved = make_statement(name_, operands_, {Tokens::field("offset", offset_), modifiers_});
    return true;
  }

  /// A load that crosses a page may be replayed after a part of its result has arrived.
  bool scalar_load() {
    const std::span<const Token> tokens = statement_.tokens;
    if (!isa::may_use_xnack(sweep_.session.target) || tokens.empty() || tokens[0].reg.count < 2) return false;
    const auto is_overwritten = [&](const Token& token) {
      return &token != tokens.data() && token.reg.file == RegisterFile::sgpr && overlap(token.reg, tokens[0].reg);
    };
    unsigned count = 0;
    for (const Token& token : tokens) count += is_overwritten(token) ? token.reg.count : 0;
    if (count == 0) return false;
    const Register copies = scratch(ScratchKind::scalar_address, count);
    moved = statement_;
    for (unsigned index = 0, next = 0; index < tokens.size(); ++index) {
      if (!is_overwritten(tokens[index])) continue;
      const Register from = tokens[index].reg, to = moved.tokens[index].reg = copies.part(next, from.count);
      for (unsigned part = 0; part < from.count; part += 2) {
        const unsigned size = std::min(from.count - part, 2U);
        code(size == 1 ? "s_mov_b32" : "s_mov_b64", {to.part(part, size), from.part(part, size)});
      }
      next += from.count;
    }
    return true;
  }
};

}  // namespace

bool translate_errata(Sweep& sweep, const Statement& statement) {
  AddressMover mover(sweep, statement);
  if (!mover.run()) return false;
  sweep.emitter.emit_written(mover.moved);
  return true;
}

}  // namespace gcnkit::as
