// The listing: each instruction as it was encoded, beside the line that it came from.
#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {

void add_to_listing(Pass& pass, const Statement& statement, unsigned size, bool inserted) {
  const Place place = pass.spot().place;
  const SourceFile& file = pass.session.sources[place.file];
  pass.memory.add(cost::listed_line +
                  cost::name_byte * (file.name.size() + file.line(place.line).size() + pass.reader.line().text.size()));
  pass.listed.push_back({pass.section_index, static_cast<uint32_t>(pass.here().number), size, place,
                         fmt::format("{} {}", statement.mnemonic, spell(statement.tokens)), inserted});
}

std::string format_listing(const Pass& pass, std::span<const std::byte> image) {
  std::string text;
  Place last;
  const std::string stand_in = fmt::format("{:#x}", placeholder);
  for (const Listed& each : pass.listed) {
    const Section& section = pass.object.sections[each.section];
    std::array<uint32_t, 2> words{};
    std::memcpy(words.data(), &image[section.address + each.offset], each.size);
    std::string instruction = each.text;
    if (const size_t at = instruction.find(stand_in); at != std::string::npos) {
      instruction.replace(at, stand_in.size(), fmt::format("{:#x}", words[1]));
    }
    const std::string code = fmt::format("{:08x}", fmt::join(std::span(words).first(each.size / 4), " "));
    std::string remark = "inserted";
    if (!each.inserted) {
      const SourceFile& file = pass.session.sources[each.place.file];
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
