// Matches the names of opcodes against the patterns of their traits and flows.
#include "asm/isa/generator/layout.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace gcnkit::isa::generator {
namespace {

template <class Property>
struct Rule {
  Property property;
  const char* pattern;

  bool matches(const std::string& name) const { return ::fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0; }
};

// clang-format off
constexpr Rule<Trait> trait_rules[] = {
#define TRAIT(name, pattern) {Trait::name, pattern},
#include "asm/isa/traits.def"
#undef TRAIT
};

/// The first rule that matches holds.
constexpr Rule<Flow> flow_rules[] = {
    {Flow::fork,   "s_cbranch_?_fork"},
    {Flow::join,   "s_cbranch_join"},
    {Flow::branch, "s_cbranch_*"},
    {Flow::jump,   "s_branch"},
    {Flow::call,   "s_@(call|swappc)_b64"},
    {Flow::leave,  "s_@(setpc_b64|rfe*)"},
    {Flow::end,    "s_endpgm*"},
    {Flow::next,   "*"},
};
// clang-format on

}  // namespace

EnumSet<Trait> traits_of(const std::string& name) {
  EnumSet<Trait> traits;
  for (const Rule<Trait>& rule : trait_rules) {
    if (rule.matches(name)) traits.add(rule.property);
  }
  return traits;
}

Flow flow_of(const std::string& name) {
  return std::ranges::find_if(flow_rules, [&](const Rule<Flow>& rule) { return rule.matches(name); })->property;
}

}  // namespace gcnkit::isa::generator
