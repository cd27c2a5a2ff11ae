// The translations of scalar instructions.
#include <algorithm>

#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::as {
namespace {

constexpr int64_t max_scalar_offset = 0xfffff, max_wide_vmcnt = 63;

class ScalarTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    if (statement_.has(Trait::waitcnt)) return !target_has(Feature::wide_vmcnt) && wait();
    if (statement_.has(Trait::scalar_load)) return !target_has(Feature::smem_signed_offset) && scalar_load();
    if (!target_lacks_it()) return false;
    if (name_ == "s_dcache_inv_vol") return rename("s_dcache_inv");
    if ((name_ != "s_cmp_eq_u64" && name_ != "s_cmp_lg_u64") || split() != 2) return false;
    code("s_xor_b64", {pair(), operands_[0], operands_[1]});
    if (name_ == "s_cmp_lg_u64") return true;
    code("s_cselect_b32", {pair().part(0), 1, 0});
    return code("s_cmp_eq_u32", {pair().part(0), 0});
  }

  /// The counter has fewer bits here, and waiting for more is safe.
  bool wait() {
    Statement shorter = statement_;
    const auto counter = std::ranges::find(shorter.tokens, "vmcnt", &Token::word);
    if (shorter.tokens.end() - counter > 2 && counter[2].value <= max_wide_vmcnt) {
      counter[2].value = std::min<int64_t>(counter[2].value, isa::no_wait(sweep_.processor())[isa::vmcnt]);
    }
    sweep_.emitter.emit(shorter);
    return true;
  }

  /// The offset is a number or an SGPR here, never their sum. SMRD counts a number in dwords, and an SGPR in bytes.
  bool scalar_load() {
    if (split() < 2 || operands_.size() > 3) return false;
    const bool has_register = operands_.size() == 3 && reg(2);
    if (operands_.size() == 3 && !has_register) {
      if (operands_[2].size() != 1 || operands_[2][0].kind != Token::Kind::integer || offset_ != 0) return false;
      offset_ = operands_[2][0].value;
      offset_at_ = operands_[2][0].source;
    }
    check_offset(0, max_scalar_offset);
    const bool counts_dwords = !target_has(Feature::gcn3_encoding);
    Tokens offset = has_register ? operands_[2] : Tokens(counts_dwords ? offset_ / 4 : offset_);
    if (has_register && offset_ != 0) {
      code("s_cselect_b32", {pair().part(1), 1, 0});
      code("s_add_u32", {pair().part(0), offset, offset_});
      code("s_cmp_lg_u32", {pair().part(1), 0});
      offset = pair().part(0);
    } else if (counts_dwords && offset_ % 4 != 0) {
      fail(offset_at_, "this offset must be a multiple of 4");
    } else if (counts_dwords && !target_has(Feature::smem_literal_offset) && offset_ / 4 > UINT8_MAX) {
      offset = in_sgpr(offset_);
    }
    return code(name_, {operands_[0], operands_[1], offset}, {modifiers_});
  }
};

}  // namespace

bool translate_scalar(Sweep& sweep, const Statement& statement) { return ScalarTranslator(sweep, statement).run(); }

}  // namespace gcnkit::as
