// The listings of the gcnc compiler, for Southern Islands under the Catalyst driver. A listing is one kernel. Its
// header says where the driver put the tables of buffers and constants, and that goes into a note for the loader.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/object/catalyst.hpp"

namespace gcnkit::as {

struct GcncHeader {
  /// What the compiler counted, and what the author set in its place.
  struct Count {
    std::optional<unsigned> counted, set;
  };

  Place place;
  CatalystAbi abi{};
  Count vgprs{}, sgprs{};
  uint32_t lds_bytes = 0;
};

namespace {

namespace rsrc2 = isa::rsrc2;
using Kind = CatalystAbi::UserData::Kind;

constexpr unsigned most_gcnc_sgprs = 104;

GcncHeader& header(Pass& pass) {
  if (pass.gcnc) return *pass.gcnc;
  if (has(pass.processor(), Feature::gcn3_encoding)) {
    if (pass.session.options.target || pass.session.source_named_target) {
      throw Mistake{nullptr,
                    fmt::format("a gcnc listing is for gfx6 or gfx7, not {}; pass -mcpu=tahiti or -mcpu=hawaii",
                                pass.processor().name),
                    true};
    }
    set_target(pass, "tahiti", nullptr);
  }
  pass.gcnc = std::make_shared<GcncHeader>(GcncHeader{pass.reader.place()});
  return *pass.gcnc;
}

/// .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
void user_element(Pass& pass, Cursor& cursor) {
  cursor.expect('(');
  integer(pass, cursor);
  cursor.expect(')');
  const std::string_view word = cursor.word();
  const auto* found = std::ranges::find(object::user_data_classes, upper_case(word));
  if (found == std::end(object::user_data_classes)) {
    fail(word, fmt::format("expected one of {}", fmt::join(object::user_data_classes, ", ")));
  }
  const auto kind = static_cast<Kind>(found - object::user_data_classes);
  if (const std::string_view slot = cursor.word(); lower_case(slot) != "slot") fail(slot, "expected 'slot='");
  cursor.expect('=');
  CatalystAbi::UserData data{kind,
                             static_cast<uint8_t>(integer(pass, cursor, 0, object::slot_count(kind) - 1, "this slot"))};
  const char* at = cursor.position();
  const Register reg = parse_register(pass, cursor);
  if (reg.file != RegisterFile::sgpr || reg.count != data.dwords() || reg.first + reg.count > isa::max_user_sgprs) {
    fail(at, fmt::format("expected {} SGPRs below s{}", data.dwords(), isa::max_user_sgprs));
  }
  data.first_sgpr = reg.first;
  std::vector<CatalystAbi::UserData>& all = header(pass).abi.user_data;
  if (all.size() == isa::max_user_sgprs) fail(nullptr, "there are more of these than user SGPRs");
  all.push_back(data);
}

/// .uax.uav12
void uav(Pass& pass, std::string_view word, std::string_view digits) {
  unsigned id = CatalystAbi::max_uavs;
  if (std::from_chars(digits.begin(), digits.end(), id).ptr != digits.end() || id >= CatalystAbi::max_uavs) {
    fail(word, fmt::format("expected a UAV's number, below {}", CatalystAbi::max_uavs));
  }
  std::vector<uint8_t>& uavs = header(pass).abi.uavs;
  if (std::ranges::count(uavs, id) != 0) fail(word, "this UAV is listed twice");
  uavs.push_back(id);
}

/// The header's ".user_dims = 2" reads as an ordinary assignment.
unsigned setting(Pass& pass, std::string_view name, unsigned fallback, unsigned low, unsigned high) {
  const Symbol& symbol = pass.symbols.global(name);
  if (!pass.symbols.is_defined(symbol)) return fallback;
  if (std::cmp_greater_equal(symbol.value.number, low) && std::cmp_less_equal(symbol.value.number, high)) {
    return symbol.value.number;
  }
  pass.diagnostics.error({symbol.place}, fmt::format("{} must be from {} to {}", name, low, high));
  return fallback;
}

/// An override stands, unless the code would not run with it.
unsigned choose_count(Pass& pass, const GcncHeader::Count& count, unsigned needed, std::string_view what) {
  const unsigned stated = count.set.value_or(count.counted.value_or(needed));
  if (stated < needed) {
    pass.diagnostics.warning(
        {pass.gcnc->place},
        fmt::format("the header gives {} {}, but the code needs {} and gets them", stated, what, needed));
  }
  return std::max(stated, needed);
}

void describe_launch(Pass& pass, const GcncHeader& header, Kernel& kernel) {
  unsigned user_sgprs = 0;
  for (const auto& data : header.abi.user_data) user_sgprs = std::max(user_sgprs, data.first_sgpr + data.dwords());
  user_sgprs = setting(pass, ".user_sgpr", user_sgprs, user_sgprs, isa::max_user_sgprs);
  const unsigned group_ids = setting(pass, ".user_dims", 1, 0, 3);
  const unsigned local_ids = setting(pass, ".user_dimsi", std::max(group_ids, 1U), 1, 3);

  KernelDescriptor& descriptor = kernel.descriptor = default_descriptor();
  descriptor.compute_pgm_rsrc1 &= ~isa::rsrc1::enable_ieee_mode.put(1);
  descriptor.compute_pgm_rsrc2 = rsrc2::user_sgpr_count.put(user_sgprs) |
                                 rsrc2::enable_sgpr_workgroup_id.put((1 << group_ids) - 1) |
                                 rsrc2::enable_vgpr_workitem_id.put(local_ids - 1);
  descriptor.group_segment_fixed_size = header.lds_bytes;
  const auto used = [](const Symbol& count) -> unsigned {
    return std::clamp<int64_t>(count.value.number, 0, max_registers);
  };
  // The header's count of SGPRs includes VCC, which s102 and s103 alias when there are 104.
  const unsigned used_sgprs = std::max(used(*pass.next_free_sgpr), user_sgprs + group_ids);
  const RegisterCounts counts{
      .vgprs = choose_count(pass, header.vgprs, std::max(used(*pass.next_free_vgpr), local_ids), "VGPRs"),
      .sgprs = choose_count(pass, header.sgprs, std::min(used_sgprs + 2, most_gcnc_sgprs), "SGPRs"),
      .vcc = false,
      .flat_scratch = false};
  set_register_counts(pass.processor(), kernel, counts);
}

}  // namespace

bool read_gcnc_header(Pass& pass, std::string_view word, Cursor& cursor) {
  constexpr std::string_view uav_prefix = ".uax.uav";
  const std::string name = lower_case(word);
  const auto registers = [&](int64_t most) { return integer(pass, cursor, 0, most, "a register count"); };
  const bool is_count = name == ".nvgpr" || name == ".nsgpr";
  if (is_count ? !cursor.accept(':') : cursor.peek() == ':' || cursor.peek() == '=' || pass.macros.contains(word)) {
    return false;
  }
  if (is_count) {
    (name == ".nvgpr" ? header(pass).vgprs : header(pass).sgprs).counted =
        registers(name == ".nvgpr" ? max_registers : most_gcnc_sgprs);
  } else if (name == "x_set_nvgpr") {
    header(pass).vgprs.set = registers(max_registers);
  } else if (name == "x_set_nsgpr") {
    header(pass).sgprs.set = registers(most_gcnc_sgprs);
  } else if (name == "x_set_ldsmax") {
    header(pass).lds_bytes = integer(pass, cursor, 0, pass.processor().max_lds_bytes(), "the size of LDS");
  } else if (name == ".ue") {
    user_element(pass, cursor);
  } else if (name.starts_with(uav_prefix)) {
    uav(pass, word, word.substr(uav_prefix.size()));
  } else if (name == ".user" || name == ".uavp") {  // they repeat what other lines say
    header(pass);
    cursor.rest();
  } else {
    return false;
  }
  cursor.finish();
  return true;
}

void respell_gds(Pass& pass) {
  pass.mnemonic[0] = 'd';
  std::vector<Token>& tokens = pass.statement.tokens;
  const bool has_two_offsets =
      pass.mnemonic.find("2_") < pass.mnemonic.size() || pass.mnemonic.find("2st64") < pass.mnemonic.size();
  for (Token& token : tokens) {
    if (token.word == "offset0" && !has_two_offsets) token.word = "offset";
  }
  if (isa::find_opcode(pass.mnemonic).has(Trait::gws_barrier) && (tokens.empty() || !tokens.front().reg)) {
    tokens.insert(tokens.begin(), {.kind = Token::Kind::reg, .reg = {RegisterFile::vgpr, 0, 0, 1}});
  }
  if (!pass.statement.has_word("gds")) tokens.push_back({.kind = Token::Kind::word, .word = "gds"});
}

void finish_gcnc(Pass& pass) {
  if (!pass.gcnc) return;
  const GcncHeader& header = *pass.gcnc;
  pass.object.notes.push_back(
      {std::string(object::catalyst_note_owner), object::catalyst_note_type, object::encode(header.abi)});
  // A listing's disassembly has a descriptor of its own.
  for (Kernel& stated : pass.object.kernels) stated.lenient = true;
  if (!pass.object.kernels.empty()) return;
  Kernel kernel{.name = pass.end_name.empty() ? "kernel" : pass.end_name,
                .place = header.place,
                .entry = {.section = 0},
                .lenient = true};
  describe_launch(pass, header, kernel);
  Symbol& symbol = pass.symbols.global(kernel.name);
  if (!pass.symbols.is_defined(symbol)) pass.symbols.define(symbol, kernel.entry, Symbol::Kind::label, header.place);
  symbol.size = pass.object.sections.front().bytes.size();
  emit_descriptor_aside(pass, std::move(kernel));
}

}  // namespace gcnkit::as
