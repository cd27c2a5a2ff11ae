#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"

namespace gcnkit::as {

void SourceListing::add(const Statement& statement, unsigned size, bool inserted) {
  const Place place = sweep_.spot().place;
  const SourceFile& file = sweep_.session.sources[place.file];
  sweep_.memory.add(cost::listed_line + cost::name_byte * (file.name.size() + file.line(place.line).size() +
                                                           sweep_.reader.line().text.size()));
  lines_.push_back({sweep_.sections.index(), static_cast<uint32_t>(sweep_.here().number), size, place,
                    fmt::format("{} {}", statement.mnemonic, spell(statement.tokens)), inserted});
}

void SourceListing::name_target(std::string_view label) {
  if (!lines_.empty()) lines_.back().text.replace(lines_.back().text.size() - 1, 1, label);
}

std::string SourceListing::format(std::span<const std::byte> image) const {
  std::string text;
  Place last;
  const std::string stand_in = fmt::format("{:#x}", placeholder);
  for (const Listed& each : lines_) {
    const Section& section = sweep_.object.sections[each.section];
    std::array<uint32_t, 4> words{};
    std::memcpy(words.data(), &image[section.address + each.offset], each.size);
    std::string instruction = each.text;
    if (const size_t at = instruction.find(stand_in); at != std::string::npos) {
      instruction.replace(at, stand_in.size(), fmt::format("{:#x}", words[1]));
    }
    const std::string code = fmt::format("{:08x}", fmt::join(std::span(words).first(each.size / 4), " "));
    std::string remark = "inserted";
    if (!each.inserted) {
      const SourceFile& file = sweep_.session.sources[each.place.file];
      remark = each.place == last
                   ? ""
                   : fmt::format("{}:{}  {}", file.name, each.place.line, trim(file.line(each.place.line)));
      last = each.place;
    }
    const std::string line = fmt::format("{:06x}  {:17} {} {:52}{}{}", section.address + each.offset, code,
                                         each.inserted ? '+' : ' ', instruction, remark.empty() ? "" : " // ", remark);
    text.append(trim(line)) += '\n';
  }
  return text;
}

}  // namespace gcnkit::as
