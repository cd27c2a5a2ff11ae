// Which translation a statement gets, and those of scalar instructions.
#include <algorithm>

#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::as {
namespace {

constexpr int64_t max_scalar_offset = 0xfffff, max_gfx9_vmcnt = 63;

class ScalarTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    if (name_ == "s_waitcnt") return wait();
    if (is_scalar_load(name_)) return scalar_load();
    if (generation_ == 8 || (name_ != "s_cmp_eq_u64" && name_ != "s_cmp_lg_u64") || split() != 2) return false;
    code("s_xor_b64 {}, {}, {}", pair(), operand(0), operand(1));
    if (name_ == "s_cmp_lg_u64") return true;
    code("s_cselect_b32 {}, 1, 0", pair().part(0));
    return code("s_cmp_eq_u32 {}, 0", pair().part(0));
  }

  /// vmcnt has fewer bits here. Waiting for more is safe.
  bool wait() {
    Statement shorter = statement_;
    const auto counter = std::ranges::find(shorter.tokens, "vmcnt", &Token::word);
    if (shorter.tokens.end() - counter > 2 && counter[2].value <= max_gfx9_vmcnt) {
      counter[2].value = std::min<int64_t>(counter[2].value, isa::no_wait(pass_.processor())[isa::vmcnt]);
    }
    emit(pass_, shorter);
    return true;
  }

  bool scalar_load() {
    if (split() < 2 || operands_.size() > 3) return false;
    const bool has_register = operands_.size() == 3 && reg(2);
    if (operands_.size() == 3 && !has_register) {
      if (operands_[2].size() != 1 || operands_[2][0].kind != Token::Kind::integer || offset_ != 0) return false;
      offset_ = operands_[2][0].value;
      offset_at_ = operands_[2][0].source;
    }
    check_offset(0, max_scalar_offset);
    std::string offset = has_register ? operand(2) : std::to_string(generation_ < 8 ? offset_ / 4 : offset_);
    if (has_register && offset_ != 0) {
      code("s_cselect_b32 {}, 1, 0", pair().part(1));
      code("s_add_u32 {}, {}, {}", pair().part(0), offset, offset_);
      code("s_cmp_lg_u32 {}, 0", pair().part(1));
      offset = spell_generated(pair().part(0));
    } else if (generation_ < 8 && offset_ % 4 != 0) {
      fail(offset_at_, "this offset must be a multiple of 4");
    } else if (generation_ == 6 && offset_ / 4 > UINT8_MAX) {
      code("s_mov_b32 {}, {}", pair().part(0), offset_);
      offset = spell_generated(pair().part(0));
    }
    return code("{} {}, {}, {} {}", name_, operand(0), operand(1), offset, modifiers_);
  }
};

/// The target's name for an instruction that takes the same operands. gfx6 can only invalidate all of a cache.
std::string_view local_name(unsigned generation, std::string_view name) {
  const bool invalidates_all = generation == 6 && (name == "buffer_wbinvl1_vol" || name == "s_dcache_inv_vol");
  return invalidates_all ? name.substr(0, name.rfind('_')) : isa::spelling_for(generation, name);
}

}  // namespace

bool translate(Pass& pass, const Statement& statement) {
  const unsigned generation = pass.processor().generation;
  if (generation >= 9 || !pass.kernel->settings.translates) return false;
  const std::string_view name = isa::base_name(statement.mnemonic);
  if (const std::string_view local = local_name(generation, name); local != name) {
    const std::string mnemonic = fmt::format("{}{}", local, statement.mnemonic.substr(name.size()));
    emit(pass, {mnemonic, statement.tokens});
    return true;
  }
  if (name.starts_with("s_")) return ScalarTranslator(pass, statement).run();
  return name.starts_with("v_") ? translate_vector(pass, statement) : translate_memory(pass, statement);
}

}  // namespace gcnkit::as
