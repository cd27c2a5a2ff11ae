#include "asm/disassembler/short_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <fmt/ranges.h>

#include "asm/disassembler/descriptor_text.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/format.hpp"
#include "asm/object/value_types.hpp"

namespace gcnkit::dis {
namespace {

constexpr std::string_view hidden_prefix = "hidden_";

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char letter : text) {
    const bool is_escaped = letter < ' ' || letter > '~' || letter == '"' || letter == '\\';
    result += is_escaped ? fmt::format("\\{:03o}", letter) : std::string(1, static_cast<char>(letter));
  }
  return result + '"';
}

std::string plain_or_quoted(std::string_view text) { return is_plain(text) ? std::string(text) : in_quotes(text); }

struct NamedArgument {
  const ArgumentInfo& info;
  std::string name;
  bool has_symbol = false;  ///< NAME.offset can mean only this one.
};

std::vector<NamedArgument> name_arguments(const KernelInfo& kernel) {
  std::vector<NamedArgument> named;
  std::map<std::string, unsigned> uses;
  for (const ArgumentInfo& argument : kernel.arguments) {
    std::string name = argument.kind == ArgumentInfo::Kind::hidden ? argument.value_kind.substr(hidden_prefix.size())
                       : argument.name.empty()                     ? fmt::format("arg{}", named.size())
                                                                   : argument.name;
    ++uses[name];
    named.push_back({argument, std::move(name)});
  }
  for (NamedArgument& each : named) each.has_symbol = uses[each.name] == 1 && is_plain(each.name);
  return named;
}

/// The type, the offset, and whatever those do not imply.
std::string declaration_of(const ArgumentInfo& argument) {
  using Kind = ArgumentInfo::Kind;
  const bool is_lds = argument.kind == Kind::dynamic_lds && argument.size == 4;
  const bool is_pointer = is_lds || (argument.kind == Kind::buffer && argument.size == 8);
  const auto* type = std::ranges::find_if(object::value_types, [&](const object::ValueType& each) {
    return is_pointer ? argument.type_name == std::string(each.opencl_name) + '*'
                      : argument.type_name == each.opencl_name && argument.size == each.size;
  });
  const bool is_typed = type != std::end(object::value_types);
  std::string text = argument.kind == Kind::hidden ? "hidden " : is_lds ? "lds " : "";
  text += is_typed ? std::string(type->name) : is_pointer ? "void" : fmt::format("b{}", uint64_t{8} * argument.size);
  text += fmt::format("{} @ {:#x}", is_pointer ? "*" : "", argument.offset);
  if (!is_typed && !argument.type_name.empty()) text += " type_name=" + in_quotes(argument.type_name);
  if (!is_pointer && argument.kind != Kind::value && argument.kind != Kind::hidden) {
    text += " value_kind=" + plain_or_quoted(argument.value_kind);
  }
  if (!argument.value_type.empty()) text += " value_type=" + plain_or_quoted(argument.value_type);
  if (argument.pointee_align != (is_lds && is_typed ? object::lds_array_alignment : 0)) {
    text += fmt::format(" pointee_align={}", argument.pointee_align);
  }
  return text;
}

std::string text_of(const object::StatedValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return in_quotes(*text);
  if (const auto* list = std::get_if<std::vector<uint32_t>>(&value)) return fmt::format("[{}]", fmt::join(*list, ", "));
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return std::to_string(std::get<uint32_t>(value));
}

class HeaderWriter {
 public:
  HeaderWriter(Text& text, const Target& target, const KernelInfo& kernel, const KernelSurvey& survey)
      : text_(text),
        processor_(*target.processor),
        may_use_xnack_(isa::may_use_xnack(target)),
        kernel_(kernel),
        descriptor_(kernel.descriptor),
        survey_(survey) {}

  void run(object::StatedKeys keys) {
    text_ << ".prologue off\n";
    fields();
    sizes();
    registers();
    if (!others_.empty()) text_.format(FMT_COMPILE(".descriptor {}\n"), fmt::to_string(fmt::join(others_, ", ")));
    arguments();
    if (const auto& group = kernel_.required_group) {
      const size_t axes = (*group)[2] != 1 ? 3 : (*group)[1] != 1 ? 2 : 1;
      text_ << ".group " << fmt::to_string(fmt::join(std::span(*group).first(axes), ", ")) << '\n';
    }
    lds();
    if (scratch_can_follow() && descriptor_.private_segment_fixed_size != 0) {
      text_ << ".scratch " << descriptor_.private_segment_fixed_size << '\n';
    }
    if (kernel_.cooperative) text_ << ".cooperative\n";
    metadata(std::move(keys));
    text_ << ".translations off\n.waits manual\n";
  }

 private:
  void other(std::string_view name, uint32_t value) { others_.push_back(fmt::format("{}={}", name, value)); }

  /// A setting that makes the hardware fill registers gets a line of its own, which names them.
  void filled(std::string_view name, uint32_t value, analysis::Range registers) {
    text_ << fmt::format("{:<60}  // {}\n", fmt::format(".descriptor {}={}", name, value),
                         analysis::name_of(registers));
  }

  analysis::Range registers_filled_by(const isa::Setting& setting) const {
    namespace rsrc2 = isa::rsrc2;
    const unsigned bit = setting.field.shift;
    if (setting.word == isa::Word::properties && bit < isa::user_sgpr_kinds) {
      const auto kind = static_cast<isa::UserSgpr>(bit);
      return analysis::range(isa::first_register(descriptor_.kernel_code_properties, kind), isa::dwords(kind));
    }
    if (setting.word != isa::Word::rsrc2) return {};
    const uint32_t word = descriptor_.compute_pgm_rsrc2;
    const auto [sgprs, vgprs] = analysis::registers_at_launch(processor_, word);
    if (bit == rsrc2::enable_vgpr_workitem_id.shift) return vgprs;
    if (bit == rsrc2::enable_private_segment.shift && !has(processor_, Feature::architected_scratch)) {
      return analysis::range(sgprs.end - 1);
    }
    constexpr unsigned first_id = rsrc2::enable_sgpr_workgroup_id.shift;
    if (bit < first_id || bit > rsrc2::enable_sgpr_workgroup_info.shift) return {};
    const unsigned before = std::popcount(isa::BitField{first_id, bit - first_id}.get(word));
    return analysis::range(rsrc2::user_sgpr_count.get(word) + before);
  }

  /// Writes those that differ from a short kernel's own.
  void fields() {
    std::array<uint32_t, 4> rest = words_of(descriptor_);
    const std::array<uint32_t, 4> defaults{isa::short_form_modes};
    for (const isa::Setting& setting : isa::settings) {
      if (setting.word == isa::Word::none || !isa::takes(processor_, setting)) continue;
      uint32_t& word = rest[static_cast<int>(setting.word)];
      const uint32_t value = setting.field.get(word);
      isa::set_field(word, setting.field, 0);
      if (value == setting.field.get(defaults[static_cast<int>(setting.word)])) continue;
      if (const analysis::Range registers = registers_filled_by(setting); !registers.empty()) {
        filled(setting.name, value, registers);
      } else if (setting.name == "float_denorm_mode_32" && value == 0) {
        text_ << ".denormals flush\n";
      } else {
        other(setting.name, value);
      }
    }
    auto& [rsrc1, rsrc2, rsrc3, properties] = rest;
    isa::set_field(rsrc1, isa::rsrc1::granulated_vgpr_count, 0);
    isa::set_field(rsrc1, isa::rsrc1::granulated_sgpr_count, 0);
    isa::set_field(rsrc2, isa::rsrc2::user_sgpr_count, 0);
    if (has(processor_, Feature::unified_vgprs)) isa::set_field(rsrc3, isa::rsrc3::accum_offset, 0);
    for (size_t index = 0; index < rest.size(); ++index) {
      if (rest[index] != 0) others_.push_back(fmt::format("{}={:#x}", whole_words[index], rest[index]));
    }
  }

  /// The assembler would enlarge, or refuse, scratch that does not hold what the code does already.
  bool scratch_can_follow() const {
    const uint32_t size = descriptor_.private_segment_fixed_size;
    return !survey_.scratch.access || (isa::rsrc2::enable_private_segment.get(descriptor_.compute_pgm_rsrc2) != 0 &&
                                       survey_.scratch.bytes <= size && (size != 0 || has_stack()));
  }

  bool has_stack() const { return isa::field_of("uses_dynamic_stack").get(descriptor_.kernel_code_properties) != 0; }

  /// HIP and Triton have the offset of dynamic LDS as a number in the code, and nothing says whether there is any.
  /// OpenCL passes it as an argument.
  void lds() {
    const uint32_t size = descriptor_.group_segment_fixed_size;
    if (size != 0) text_ << ".lds static_lds: u8[" << size << "] @ 0\n";
    if (survey_.may_use_lds && size < processor_.max_lds_bytes() &&
        std::ranges::count(kernel_.arguments, ArgumentInfo::Kind::dynamic_lds, &ArgumentInfo::kind) == 0) {
      text_ << ".lds dynamic_lds: u8[] @ " << size << '\n';
    }
  }

  void sizes() {
    const unsigned enabled =
        isa::first_register(descriptor_.kernel_code_properties, isa::UserSgpr{isa::user_sgpr_kinds});
    const unsigned preloaded = isa::kernarg_preload::length.get(descriptor_.kernarg_preload);
    const unsigned preload_offset = isa::kernarg_preload::offset.get(descriptor_.kernarg_preload);
    if (preloaded != 0) filled("user_sgpr_kernarg_preload_length", preloaded, analysis::range(enabled, preloaded));
    if (preload_offset != 0) other("user_sgpr_kernarg_preload_offset", preload_offset);
    const unsigned counted = isa::rsrc2::user_sgpr_count.get(descriptor_.compute_pgm_rsrc2);
    if (counted != enabled + preloaded) other("user_sgpr_count", counted);
    if (!scratch_can_follow()) other("private_segment_fixed_size", descriptor_.private_segment_fixed_size);
    uint32_t end = 0;
    for (const ArgumentInfo& argument : kernel_.arguments) end = std::max(end, argument.offset + argument.size);
    const uint32_t size = std::max(kernel_.kernarg_size, descriptor_.kernarg_size);
    if (size > end) other("kernarg_size", size);
  }

  /// The assembler counts the registers that the code names. This states what it cannot see.
  void registers() {
    const analysis::RegisterUse& use = survey_.use;
    const unsigned allocated = isa::allocated_vgprs(processor_, descriptor_.compute_pgm_rsrc1);
    const unsigned first_agpr = isa::first_agpr(processor_, descriptor_.compute_pgm_rsrc3);
    const bool has_agprs = use.agprs.count != 0;
    if (first_agpr != 0 && has_agprs && use.vgprs.count > first_agpr) other("accum_offset", first_agpr);

    const unsigned sgprs = isa::stated_sgprs(descriptor_.compute_pgm_rsrc1);
    const bool vcc_shares_sgprs = !has(processor_, Feature::special_sgprs_apart) || has(processor_, Erratum::sgpr_init);
    if (vcc_shares_sgprs && !use.vcc && use.sgprs.count + 2 > sgprs) other("reserve_vcc", 0);

    std::vector<std::string> reserved;
    const auto reserve = [&](unsigned first, unsigned count) {
      if (count != 0) reserved.push_back(analysis::name_of(analysis::range(first, std::min(count, 256U))));
    };
    if (survey_.hides_vectors) {
      reserve(analysis::first_vgpr, has_agprs && first_agpr != 0 ? first_agpr : allocated);
      if (has_agprs) reserve(analysis::first_agpr, allocated - std::min(allocated, first_agpr));
    }
    if (survey_.hides_scalars) {
      const unsigned extra = isa::extra_sgprs(processor_, true, use.flat_scratch, may_use_xnack_);
      reserve(0, std::min(sgprs - extra, processor_.addressable_sgprs()));
    }
    if (!reserved.empty()) text_ << ".reserve " << fmt::to_string(fmt::join(reserved, ", ")) << '\n';
  }

  /// Padding, which repeats its name, shares the line of the argument before it.
  void arguments() {
    std::string_view lead = ".args ";
    for (const NamedArgument& argument : name_arguments(kernel_)) {
      if (lead == ", " && argument.has_symbol) lead = "\n.args ";
      text_ << std::exchange(lead, ", ") << plain_or_quoted(argument.name) << ": " << declaration_of(argument.info);
    }
    if (lead == ", ") text_ << '\n';
  }

  void metadata(object::StatedKeys keys) {
    if (!kernel_.declares_arguments) text_ << ".metadata off\n";
    const auto drop = [&](const std::string& key, const object::StatedValue& usual) {
      if (keys.contains(key) && keys.at(key) == usual) keys.erase(key);
    };
    drop("name", object::kernel_of(kernel_.symbol).value_or(kernel_.name));
    drop("kernarg_segment_align", 8U);
    drop("uses_dynamic_stack", false);
    drop("max_flat_workgroup_size", kernel_.required_group ? kernel_.max_group_size : max_group_size);
    drop("max_flat_workgroup_size", 0U);
    std::string_view lead = ".metadata ";
    for (const auto& [key, value] : keys) {
      text_ << std::exchange(lead, ", ") << key << '=' << text_of(value);
    }
    if (!keys.empty()) text_ << '\n';
  }

  Text& text_;
  const Processor& processor_;
  bool may_use_xnack_;
  const KernelInfo& kernel_;
  const KernelDescriptor& descriptor_;
  const KernelSurvey& survey_;
  std::vector<std::string> others_;  ///< the settings that share one line
};

}  // namespace

void write_short_header(Text& text, const Target& target, const KernelInfo& kernel, const KernelSurvey& survey,
                        object::StatedKeys keys) {
  HeaderWriter(text, target, kernel, survey).run(std::move(keys));
}

void name_argument_loads(Listing& listing, const Processor& processor, const KernelInfo& kernel,
                         const KernelSurvey& survey, Extent code) {
  const std::vector<NamedArgument> arguments = name_arguments(kernel);
  std::map<uint32_t, const NamedArgument*> by_offset;
  for (const NamedArgument& each : arguments) {
    if (each.info.size != 0) by_offset.emplace(each.info.offset, &each);
  }
  for (const auto& [address, load] : survey.argument_loads) {
    auto next = by_offset.upper_bound(load.offset);
    if (!code.contains(address) || next == by_offset.begin()) continue;
    const NamedArgument& first = *std::prev(next)->second;
    const uint32_t within = load.offset - first.info.offset;
    if (!first.has_symbol || within >= first.info.size) continue;
    std::string offset = first.name + ".offset";
    if (within != 0) offset = fmt::format("({}+{})", offset, within);
    listing.spell_number(address, has(processor, Feature::gcn3_encoding) ? offset : offset + "/4");
    std::vector<std::string> others;
    for (; next != by_offset.end() && next->first < load.offset + load.size; ++next) {
      others.push_back(printable(next->second->name));
    }
    if (!others.empty()) listing.remark(address, fmt::format("also {}", fmt::join(others, ", ")));
  }
}

}  // namespace gcnkit::dis
