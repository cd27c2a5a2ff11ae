// Says a memory instruction's cache policy in the target's terms. gfx942 states a scope with sc0 and sc1, where the
// older processors have glc, and the short form takes either on every target. No translation is weaker than what was
// written: glc shares its bit with sc0, but a load with sc0 alone may still hit in L1, so glc becomes the widest scope.
#include <algorithm>

#include "asm/assembler/short_form/translator.hpp"

namespace gcnkit::as {
namespace {

class CacheTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    tokens_ = statement_.tokens;
    return target_has(Feature::scope_bits) ? to_scopes() : from_scopes();
  }

  bool to_scopes() {
    const Tokens sc0 = Tokens::flag("sc0"), sc1 = Tokens::flag("sc1");
    if (statement_.has(Trait::invalidates_vector_cache)) return tokens_.empty() && code("buffer_inv", {}, {sc1});
    if (statement_.has(Trait::invalidates_l2)) return tokens_.empty() && code("buffer_inv", {}, {sc0, sc1});
    if (statement_.has(Trait::writes_back_l2)) return tokens_.empty() && code(name_, {}, {sc0, sc1});
    std::string name(name_);
    if (!statement_.has(Trait::buffer) && loads() && take("lds")) name.insert(name.rfind('_'), "_lds");
    // On an atomic, both glc and sc0 ask for the old value.
    const bool is_coherent = take("glc"), is_system_coherent = take("scc");
    if (is_coherent) put("sc0");
    if (is_system_coherent || (is_coherent && !statement_.has(Trait::atomic))) put("sc1");
    if (take("slc")) put("nt");
    return emit_if_changed(name);
  }

  bool from_scopes() {
    const bool sc0 = take("sc0"), sc1 = take("sc1");
    // There is one L2, which is stale only for what lies beyond the device. The waves of a workgroup share their L1.
    const bool reaches_l2 = sc0 && sc1 && target_has(Feature::system_coherence_bit);
    if (statement_.has(Trait::writes_back_l2)) {
      return (sc0 || sc1) && tokens_.empty() && (!reaches_l2 || code(name_, {}));
    }
    if (statement_.has(Trait::invalidates_by_scope)) {
      if (!tokens_.empty()) return false;
      if (reaches_l2) code("buffer_invl2", {});
      if (sc1) sweep_.emitter.emit_written(make_statement("buffer_wbinvl1_vol"));
      return true;
    }
    if (statement_.has(Trait::atomic) ? sc0 : sc1) put("glc");
    if (take("nt")) put("slc");
    // Only a load into LDS has a mnemonic that is not its name.
    if (!loads() || statement_.opcode->name == name_) return emit_if_changed(name_);
    put("lds");
    return emit_if_changed(statement_.opcode->name);
  }

  /// Takes a modifier out, and says whether it was there. scc is parsed as the register of that name.
  bool take(std::string_view modifier) {
    const auto found = std::ranges::find_if(tokens_, [&](const Token& token) {
      return token.reg.file == RegisterFile::special ? spell(token) == modifier : token.word == modifier;
    });
    if (found == tokens_.end()) return false;
    const bool follows_comma = found != tokens_.begin() && found[-1].is(',');
    if (follows_comma && found->reg) return false;
    tokens_.erase(found - (follows_comma ? 1 : 0), found + 1);
    has_changed_ = true;
    return true;
  }

  /// LLVM wants a buffer access's cache policy before lds and tfe.
  void put(std::string_view modifier) {
    if (std::ranges::count(tokens_, modifier, &Token::word) != 0) return;
    const auto is_last = [](const Token& token) { return token.word == "lds" || token.word == "tfe"; };
    tokens_.insert(std::ranges::find_if(tokens_, is_last), Tokens::flag(modifier).front());
    has_changed_ = true;
  }

  /// The result may need the other translations in its turn.
  bool emit_if_changed(std::string_view name) {
    if (has_changed_) sweep_.emitter.emit_written({name, tokens_});
    return has_changed_;
  }

  std::vector<Token> tokens_;
  bool has_changed_ = false;
};

}  // namespace

bool translate_caches(Sweep& sweep, const Statement& statement) { return CacheTranslator(sweep, statement).run(); }

}  // namespace gcnkit::as
