#include <gcnkit/target.hpp>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit {
namespace {

constexpr Processor processor_table[] = {
    {"gfx600", "tahiti", 6, 0x20, 32},
    {"gfx601", "pitcairn verde", 6, 0x21, 20},
    {"gfx602", "hainan oland", 6, 0x3a, 6},
    {"gfx700", "kaveri", 7, 0x22, 8},
    {"gfx701", "hawaii", 7, 0x23, 44},
    {"gfx702", "", 7, 0x24, 44},
    {"gfx703", "kabini mullins", 7, 0x25, 2},
    {"gfx704", "bonaire", 7, 0x26, 14},
    {"gfx705", "", 7, 0x3b, 2},
    {"gfx801", "carrizo", 8, 0x28, 8, true},
    {"gfx802", "iceland tonga", 8, 0x29, 32},
    {"gfx803", "fiji polaris10 polaris11", 8, 0x2a, 64},
    {"gfx805", "tongapro", 8, 0x3c, 32},
    {"gfx810", "stoney", 8, 0x2b, 3, true},
    {"gfx900", "", 9, 0x2c, 64, true},
    {"gfx902", "", 9, 0x2d, 11, true},
    {"gfx904", "", 9, 0x2e, 20, true},
    {"gfx906", "", 9, 0x2f, 64, true, true},
    {"gfx908", "", 9, 0x30, 120, true, true, true},
    {"gfx909", "", 9, 0x31, 3, true},
    {"gfx90a", "", 9, 0x3f, 110, true, true, true, true},
    {"gfx90c", "", 9, 0x32, 8, true},
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (auto word : std::views::split(text, separator)) words.emplace_back(word.begin(), word.end());
  return words;
}

const Processor& find_processor(std::string_view name) {
  for (const Processor& processor : processor_table) {
    if (name == processor.name || std::ranges::count(split(processor.aliases, ' '), name) != 0) return processor;
  }
  throw Error(fmt::format("unknown processor '{}'; gcnkit supports {}", name,
                          fmt::join(processor_table | std::views::transform(&Processor::name), ", ")));
}

std::string spell(std::string_view name, Target::Feature feature) {
  if (feature == Target::Feature::any) return "";
  return fmt::format(":{}{}", name, feature == Target::Feature::on ? '+' : '-');
}

}  // namespace

std::span<const Processor> processors() { return processor_table; }

const Processor* Target::default_processor() {
  return std::ranges::find(processor_table, std::string_view("gfx900"), &Processor::name);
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

std::string Target::id() const {
  return fmt::format("{}{}{}", processor->name, spell("sramecc", sramecc), spell("xnack", xnack));
}

}  // namespace gcnkit
