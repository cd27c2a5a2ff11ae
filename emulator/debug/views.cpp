#include "emulator/debug/views.hpp"

#include <algorithm>
#include <map>

#include "emulator/debug/breakpoints.hpp"

namespace gcnkit::debug {
namespace {

/// A register goes by the name under which it was last written.
std::string register_title(const Scope& scope, const Registers& registers) {
  const SourceMap& source = scope.machine.source;
  std::string raw = analysis::name_of(analysis::range(registers.first, registers.count));
  const uint32_t writer = scope.machine.origin_of(*scope.wave, registers.first).site;
  const RegisterName* name =
      writer != none ? source.name_written(writer, registers.first) : source.name_at_launch(registers.first);
  if (name == nullptr) return raw;
  const unsigned index = registers.first - registers_of(*name).first;
  if (name->count <= registers.count) return fmt::format("{} ({})", raw, name->name);
  if (registers.count == 1) return fmt::format("{} ({}[{}])", raw, name->name, index);
  return fmt::format("{} ({}[{}:{}])", raw, name->name, index, index + registers.count - 1);
}

bool is_special(unsigned number) {
  return analysis::range(number).overlaps(analysis::vcc) || (number >= isa::reg::m0 && number <= analysis::scc_number);
}

std::string barrier_wait(const Wave& wave) {
  std::vector<unsigned> missing;
  for (const Wave& other : wave.group->waves) {
    if (!other.now.has_ended && other.now.barriers < wave.now.barriers) missing.push_back(other.index);
  }
  if (missing.empty()) return "ready, after s_barrier";
  return fmt::format("waits at s_barrier for wave{} {}", missing.size() == 1 ? "" : "s", fmt::join(missing, ", "));
}

std::string gws_wait(const Machine& machine, const Wave& wave, const CodeSite& site) {
  using emulation::BarrierWord;
  const uint32_t number = wave.wait.resource;
  const emulation::GwsResource& resource = machine.dispatch.gws->resources[machine.dispatch.gws_base + number];
  const BarrierWord word{resource.barrier};
  if (!word.initialised()) return fmt::format("waits for GWS resource {} to be initialised", number);
  if (site.step.has(Trait::gws_semaphore_wait) && resource.permits == 0) {
    return fmt::format("waits for a permit of GWS semaphore {}", number);
  }
  const bool is_released = BarrierWord::distance(wave.wait.ticket, word.first()) > 0 || word.complete();
  if (!site.step.has(Trait::gws_barrier) || is_released) return "ready, after GWS";
  return fmt::format("waits at GWS barrier {}, which has {} of {} arrivals", number,
                     BarrierWord::distance(word.first(), word.next()),
                     BarrierWord::distance(word.first(), word.last()) + 1);
}

std::string poll_wait(const Machine& machine, const Wave& wave, uint64_t address) {
  std::string text = "polls " + machine.describe(address);
  try {
    return text + ", which holds " + text_of(Array{address, &dword_type()}, {machine, wave.now.site, &wave}, {}, 0);
  } catch (const Error&) {
    return text;
  }
}

}  // namespace

std::string assignment(std::string_view name, const std::string& value) {
  return fmt::format("{} ={}{}", name, value.starts_with('\n') ? "" : " ", value);
}

std::string register_text(const Scope& scope, const Registers& registers, const RegisterStyle& how) {
  const Format format = is_special(registers.first) ? Format() : how.format;
  Value value = formatted(registers, format, scope);
  Style style = how.style;
  style.letter = format.letter;
  if (auto* plain = std::get_if<Registers>(&value); plain != nullptr && plain->type == nullptr) {
    const Type* type = scope.evident_type(*plain);
    const bool is_real = type != nullptr && type->is_real();
    plain->type = is_real ? type : &type_of(Type::Kind::unsigned_integer, plain->count == 2 ? 64 : 32);
    if (!is_real) style.letter = 'x';
  }
  return assignment(register_title(scope, registers), text_of(value, scope, style, how.most_elements));
}

Registers whole_value_at(const Scope& scope, unsigned number, const Format& format) {
  const Wave::Origin& origin = scope.machine.origin_of(scope.running_wave(), number);
  if (origin.site != none && format.type == nullptr && format.letter == 0 && scope.lanes == 0) {
    const analysis::Step& step = scope.machine.source.site(origin.site).step;
    if (step.is(analysis::is::matrix) && step.writes[0].first == number) {
      return {number, unsigned{step.writes[0].end} - number};
    }
  }
  const Type* type = format.type != nullptr ? format.type : origin.type;
  const bool is_mask = number == isa::reg::vcc || number == isa::reg::exec;
  const bool is_wide =
      type != nullptr && type->bits == 64 && !is_special(number) && scope.machine.has_register(number + 1);
  return {number, is_mask || is_wide ? 2U : 1U};
}

std::string registers_text(const Scope& scope, const RegisterStyle& how, bool shows_all) {
  const Machine& machine = scope.machine;
  const auto at_launch = analysis::registers_at_launch(machine.source.processor(), machine.dispatch.program.rsrc2);
  std::string text;
  for (unsigned number = 0; number < analysis::register_count; ++number) {
    if (!machine.has_register(number) || machine.is_second_name(number)) continue;
    const bool is_set = machine.origin_of(scope.running_wave(), number).site != none || number == isa::reg::exec ||
                        std::ranges::any_of(at_launch, [&](auto set) { return set.overlaps(analysis::range(number)); });
    const bool exists =
        number < machine.source.kernel().sgpr_count || number >= analysis::first_vgpr || is_special(number);
    if (!is_set && !(shows_all && exists)) continue;
    const Registers registers = whole_value_at(scope, number, how.format);
    text += "  " + register_text(scope, registers, how) + "\n";
    number += registers.count - 1;
  }
  return text;
}

std::string place_text(const SourceMap& source, const Frame& frame) {
  const Statement& statement = *frame.statement;
  const std::string& function = source.function_name(frame.site);
  if (statement.location.line == 0) {
    return function == source.kernel().name ? source.offset_text(frame.site)
                                            : fmt::format("{} at {}", function, source.offset_text(frame.site));
  }
  return fmt::format("{} at {}", statement.macro.empty() ? function : "macro " + statement.macro,
                     checker::to_string(statement.location));
}

std::string line_text(const SourceMap& source, const Frame& frame) {
  const SourceLocation& location = frame.statement->location;
  if (const std::string* text = source.text_at(location)) return fmt::format("{}\t{}\n", location.line, *text);
  return (location.line != 0 ? checker::to_string(location) + "\n" : "") +
         source.places.disassembly_of(source.site(frame.site).instruction, true);
}

std::string disassembly_text(const SourceMap& source, uint32_t first, uint32_t end, uint32_t marked) {
  const auto symbols = source.code.program.object->symbols();
  std::string text;
  for (uint32_t index = first; index < end; ++index) {
    for (const SymbolInfo& label :
         std::ranges::equal_range(symbols, source.address_of(index), {}, &SymbolInfo::address)) {
      text += label.name + ":\n";
    }
    const Statement& statement = source.statement_at(index);
    const bool shows_line = statement.location.line != 0 && (statement.first == index || index == first);
    if (const std::string* line = shows_line ? source.text_at(statement.location) : nullptr) {
      text += fmt::format("{}\t{}\n", statement.location.line, *line);
    }
    text += source.places.disassembly_of(source.site(index).instruction, index == marked);
  }
  return text;
}

// A wave that is not current has lost its turn in an instruction that waits, or at the end of a loop.
std::string activity_text(const Machine& machine, const Wave& wave) {
  if (!wave.has_begun()) return "has not begun";
  if (wave.now.has_ended) return "has ended";
  if (&wave == machine.current()) return "runs next";
  const CodeSite& site = machine.source.site(wave.now.site);
  if (site.role == CodeSite::Role::barrier) return barrier_wait(wave);
  if (site.queue == checker::gws_queue) return gws_wait(machine, wave, site);
  if (const auto address = machine.polled_by(wave)) return poll_wait(machine, wave, *address);
  // Only a deadlock ends a launch that still has waves.
  return machine.current() != nullptr ? "ready" : "spins in a loop that changes nothing";
}

std::string waves_text(const Machine& machine, const Wave* selected, bool lists_all) {
  constexpr size_t screenful = 32;
  struct Row {
    const Wave* wave;
    std::string place, activity;
    size_t others = 0;
  };
  const std::vector<const Group*> groups = machine.resident_groups();
  if (groups.empty()) return "No wave is running.\n";
  const bool shares_rows = !lists_all && groups.size() * groups[0]->waves.size() > screenful;
  std::vector<Row> rows;
  std::map<std::pair<std::string, std::string>, size_t> alike;
  for (const Group* group : groups) {
    for (const Wave& wave : group->waves) {
      const std::vector<Frame> frames = frames_of(machine, wave, natural_level(machine, wave));
      Row row{&wave, frames.empty() || wave.now.has_ended ? "" : place_text(machine.source, frames[0]),
              activity_text(machine, wave)};
      const auto [same, is_new] = alike.try_emplace({row.place, row.activity}, rows.size());
      if (shares_rows && !is_new && &wave != selected) {
        ++rows[same->second].others;
      } else {
        rows.push_back(std::move(row));
      }
    }
  }
  const auto title = [&](const Row& row) {
    return machine.name_of(*row.wave) + (row.others != 0 ? fmt::format(" and {} more", row.others) : "");
  };
  size_t title_width = 0, place_width = 5;
  for (const Row& row : rows) {
    title_width = std::max(title_width, title(row).size());
    place_width = std::max(place_width, row.place.size());
  }
  constexpr auto layout = "{} {:<6} {:<{}}  {:<{}}  {}\n";
  std::string text = fmt::format(layout, ' ', "Thread", "Wave", title_width, "Where", place_width, "State");
  for (const Row& row : rows) {
    text += fmt::format(layout, row.wave == selected ? '*' : ' ', thread_number(*row.wave, machine), title(row),
                        title_width, row.place, place_width, row.activity);
  }
  const uint64_t left = machine.group_counts.volume() - machine.groups_begun();
  return left == 0 ? text
                   : text + fmt::format("{} more workgroup{} yet to begin.\n", left, left == 1 ? " has" : "s have");
}

}  // namespace gcnkit::debug
