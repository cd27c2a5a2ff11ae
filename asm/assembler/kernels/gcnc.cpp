#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/object/catalyst.hpp"

namespace gcnkit::as {
namespace {

namespace rsrc2 = isa::rsrc2;
using Kind = CatalystAbi::UserData::Kind;

constexpr unsigned most_gcnc_sgprs = 104;

GcncHeader& header(Sweep& sweep) {
  if (sweep.gcnc.header) return *sweep.gcnc.header;
  if (has(sweep.processor(), Feature::gcn3_encoding)) {
    if (sweep.session.options.target || sweep.session.source_named_target) {
      give_up(nullptr, fmt::format("a gcnc listing is for gfx6 or gfx7, not {}; pass -mcpu=tahiti or -mcpu=hawaii",
                                   sweep.processor().name));
    }
    set_target(sweep, "tahiti", nullptr);
  }
  return sweep.gcnc.header.emplace(GcncHeader{sweep.reader.place()});
}

/// .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
void user_element(Sweep& sweep, Cursor& cursor) {
  cursor.expect('(');
  integer(sweep, cursor);
  cursor.expect(')');
  const std::string_view word = cursor.word();
  const auto* found = std::ranges::find(object::user_data_classes, upper_case(word));
  if (found == std::end(object::user_data_classes)) {
    fail(word, fmt::format("expected one of {}", fmt::join(object::user_data_classes, ", ")));
  }
  const auto kind = static_cast<Kind>(found - object::user_data_classes);
  if (const std::string_view slot = cursor.word(); lower_case(slot) != "slot") fail(slot, "expected 'slot='");
  cursor.expect('=');
  CatalystAbi::UserData data{
      kind, static_cast<uint8_t>(integer(sweep, cursor, 0, object::slot_count(kind) - 1, "this slot"))};
  const char* at = cursor.position();
  const Register reg = parse_register(sweep, cursor);
  if (reg.file != RegisterFile::sgpr || reg.count != data.dwords() || reg.first + reg.count > isa::max_user_sgprs) {
    fail(at, fmt::format("expected {} SGPRs below s{}", data.dwords(), isa::max_user_sgprs));
  }
  data.first_sgpr = reg.first;
  std::vector<CatalystAbi::UserData>& all = header(sweep).abi.user_data;
  if (all.size() == isa::max_user_sgprs) fail(nullptr, "there are more of these than user SGPRs");
  all.push_back(data);
}

/// .uax.uav12
void uav(Sweep& sweep, std::string_view word, std::string_view digits) {
  unsigned id = CatalystAbi::max_uavs;
  if (std::from_chars(digits.begin(), digits.end(), id).ptr != digits.end() || id >= CatalystAbi::max_uavs) {
    fail(word, fmt::format("expected a UAV's number, below {}", CatalystAbi::max_uavs));
  }
  std::vector<uint8_t>& uavs = header(sweep).abi.uavs;
  if (std::ranges::count(uavs, id) != 0) fail(word, "this UAV is listed twice");
  uavs.push_back(id);
}

/// The header's ".user_dims = 2" reads as an ordinary assignment.
unsigned setting(Sweep& sweep, std::string_view name, unsigned fallback, unsigned low, unsigned high) {
  const Symbol& symbol = sweep.symbols.global(name);
  if (!sweep.symbols.is_defined(symbol)) return fallback;
  if (std::cmp_greater_equal(symbol.value.number, low) && std::cmp_less_equal(symbol.value.number, high)) {
    return symbol.value.number;
  }
  sweep.diagnostics.error({symbol.place}, fmt::format("{} must be from {} to {}", name, low, high));
  return fallback;
}

/// An override stands, unless the code would not run with it.
unsigned choose_count(Sweep& sweep, const GcncHeader::Count& count, unsigned needed, std::string_view what) {
  const unsigned stated = count.set.value_or(count.counted.value_or(needed));
  if (stated < needed) {
    sweep.diagnostics.warning(
        {sweep.gcnc.header->place},
        fmt::format("the header gives {} {}, but the code needs {} and gets them", stated, what, needed));
  }
  return std::max(stated, needed);
}

void describe_launch(Sweep& sweep, const GcncHeader& header, Kernel& kernel) {
  unsigned user_sgprs = 0;
  for (const auto& data : header.abi.user_data) user_sgprs = std::max(user_sgprs, data.first_sgpr + data.dwords());
  user_sgprs = setting(sweep, ".user_sgpr", user_sgprs, user_sgprs, isa::max_user_sgprs);
  const unsigned group_ids = setting(sweep, ".user_dims", 1, 0, 3);
  const unsigned local_ids = setting(sweep, ".user_dimsi", std::max(group_ids, 1U), 1, 3);

  KernelDescriptor& descriptor = kernel.descriptor = default_descriptor();
  descriptor.compute_pgm_rsrc1 &= ~isa::rsrc1::enable_ieee_mode.put(1);
  descriptor.compute_pgm_rsrc2 = rsrc2::user_sgpr_count.put(user_sgprs) |
                                 rsrc2::enable_sgpr_workgroup_id.put((1 << group_ids) - 1) |
                                 rsrc2::enable_vgpr_workitem_id.put(local_ids - 1);
  descriptor.group_segment_fixed_size = header.lds_bytes;
  const auto used = [&](RegisterFile file) -> unsigned {
    return std::clamp<int64_t>(sweep.emitter.next_free(file).value.number, 0, max_registers);
  };
  // The header's count of SGPRs includes VCC, which s102 and s103 alias when there are 104.
  const unsigned used_sgprs = std::max(used(RegisterFile::sgpr), user_sgprs + group_ids);
  const RegisterCounts counts{
      .vgprs = choose_count(sweep, header.vgprs, std::max(used(RegisterFile::vgpr), local_ids), "VGPRs"),
      .sgprs = choose_count(sweep, header.sgprs, std::min(used_sgprs + 2, most_gcnc_sgprs), "SGPRs"),
      .vcc = false,
      .flat_scratch = false};
  set_register_counts(sweep.processor(), kernel, counts);
}

}  // namespace

bool read_gcnc_header(Sweep& sweep, std::string_view word, Cursor& cursor) {
  constexpr std::string_view uav_prefix = ".uax.uav";
  const std::string name = lower_case(word);
  const auto registers = [&](int64_t most) { return integer(sweep, cursor, 0, most, "a register count"); };
  const bool is_count = name == ".nvgpr" || name == ".nsgpr";
  if (is_count ? !cursor.accept(':')
               : cursor.peek() == ':' || cursor.peek() == '=' || sweep.macros.defined.contains(word)) {
    return false;
  }
  if (is_count) {
    (name == ".nvgpr" ? header(sweep).vgprs : header(sweep).sgprs).counted =
        registers(name == ".nvgpr" ? max_registers : most_gcnc_sgprs);
  } else if (name == "x_set_nvgpr") {
    header(sweep).vgprs.set = registers(max_registers);
  } else if (name == "x_set_nsgpr") {
    header(sweep).sgprs.set = registers(most_gcnc_sgprs);
  } else if (name == "x_set_ldsmax") {
    header(sweep).lds_bytes = integer(sweep, cursor, 0, sweep.processor().max_lds_bytes(), "the size of LDS");
  } else if (name == ".ue") {
    user_element(sweep, cursor);
  } else if (name.starts_with(uav_prefix)) {
    uav(sweep, word, word.substr(uav_prefix.size()));
  } else if (name == ".user" || name == ".uavp") {  // These lines repeat what others say.
    header(sweep);
    cursor.rest();
  } else {
    return false;
  }
  cursor.finish();
  return true;
}

void complete_gcnc_gds(Statement& statement) {
  std::vector<Token>& tokens = statement.tokens;
  for (Token& token : tokens) {
    if (token.word == "offset0" && !statement.has(Trait::two_addresses)) token.word = "offset";
  }
  if (statement.has(Trait::gws_barrier) && (tokens.empty() || !tokens.front().reg)) {
    tokens.insert(tokens.begin(), {.kind = Token::Kind::reg, .reg = register_named("v0")});
  }
  if (!statement.has_word("gds")) tokens.push_back({.kind = Token::Kind::word, .word = "gds"});
}

void finish_gcnc(Sweep& sweep) {
  if (!sweep.gcnc.header) return;
  const GcncHeader& header = *sweep.gcnc.header;
  sweep.object.notes.push_back(
      {std::string(object::catalyst_note_owner), object::catalyst_note_type, object::encode(header.abi)});
  // A listing's disassembly has a descriptor of its own.
  for (Kernel& stated : sweep.object.kernels) stated.lenient = true;
  if (!sweep.object.kernels.empty()) return;
  Kernel kernel{.name = sweep.gcnc.kernel_name.empty() ? "kernel" : sweep.gcnc.kernel_name,
                .place = header.place,
                .entry = {.section = 0},
                .lenient = true};
  describe_launch(sweep, header, kernel);
  Symbol& symbol = sweep.symbols.global(kernel.name);
  if (!sweep.symbols.is_defined(symbol)) sweep.symbols.define(symbol, kernel.entry, Symbol::Kind::label, header.place);
  symbol.size = sweep.object.sections.front().bytes.size();
  emit_descriptor_aside(sweep, std::move(kernel));
}

}  // namespace gcnkit::as
