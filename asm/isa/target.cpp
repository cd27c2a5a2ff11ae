#include <gcnkit/target.hpp>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/features.hpp"

namespace gcnkit {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (auto word : std::views::split(text, separator)) words.emplace_back(word.begin(), word.end());
  return words;
}

const Processor& find_processor(std::string_view name) {
  for (const Processor& processor : processors()) {
    if (name == processor.name || std::ranges::count(split(processor.aliases, ' '), name) != 0) return processor;
  }
  throw Error(ErrorCode::unsupported,
              fmt::format("unknown processor '{}'; gcnkit supports {}", name,
                          fmt::join(processors() | std::views::transform(&Processor::name), ", ")));
}

std::string spell(std::string_view name, Target::Feature feature) {
  if (feature == Target::Feature::any) return "";
  return fmt::format(":{}{}", name, feature == Target::Feature::on ? '+' : '-');
}

}  // namespace

const Processor* Target::default_processor() {
  return &*std::ranges::find(processors(), std::string_view("gfx900"), &Processor::name);
}

Target Target::parse(std::string_view id) {
  std::string lower(id);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto words = split(lower, ':');
  Target target;
  target.processor = &find_processor(words.empty() ? "" : words.front());
  for (std::string_view word : words | std::views::drop(1)) {
    const Feature setting = word.ends_with('+') ? Feature::on : Feature::off;
    if ((word == "xnack+" || word == "xnack-") && target.processor->has_xnack) {
      target.xnack = setting;
    } else if ((word == "sramecc+" || word == "sramecc-") && target.processor->has_sramecc) {
      target.sramecc = setting;
    } else {
      throw Error(fmt::format("{} has no feature '{}' (in target '{}')", target.processor->name, word, id));
    }
  }
  return target;
}

bool Target::has_gws() const { return gws && !has(*processor, isa::Feature::gws_avoided); }

std::string Target::id() const {
  return fmt::format("{}{}{}", processor->name, spell("sramecc", sramecc), spell("xnack", xnack));
}

}  // namespace gcnkit
