// The settings of a descriptor, as an .amdhsa_kernel block or a short kernel's .descriptor states them.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "asm/assembler/sweep.hpp"
#include "asm/isa/descriptor_settings.hpp"

namespace gcnkit::as {

/// Everything here throws StatementError.
class KernelBlock {
 public:
  /// In the source, the name of each setting follows `prefix`.
  KernelBlock(Sweep& sweep, Kernel& kernel, std::string_view prefix)
      : sweep_(sweep), processor_(sweep.processor()), kernel_(kernel), prefix_(prefix) {}

  /// Reads the value of the setting that `word` names. One that is a plain field goes into the descriptor at once.
  void read_setting(std::string_view word, Cursor& cursor);
  /// Puts in the scratch, the size of the arguments and the user SGPRs.
  void finish_entry_state();
  /// Puts in all that is not a plain field.
  void finish();
  /// Sets each word of the descriptor that is stated whole to `combine(word, stated)`.
  void combine_words(uint32_t (*combine)(uint32_t, uint32_t)) const;

  std::optional<uint32_t> find(std::string_view name) const {
    return values_.contains(name) ? std::optional(values_.at(name)) : std::nullopt;
  }
  uint32_t get(std::string_view name, uint32_t fallback) const { return find(name).value_or(fallback); }

 private:
  void check_support(const isa::Setting& setting, std::string_view word) const;
  void check_value(std::string_view name, uint32_t value, const char* at) const;
  uint32_t require(std::string_view name) const;

  Sweep& sweep_;
  const Processor& processor_;
  Kernel& kernel_;
  std::string_view prefix_;
  std::map<std::string_view, uint32_t> values_;
};

}  // namespace gcnkit::as
