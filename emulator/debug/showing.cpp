// The commands that look at the launch, and those that choose where to look.
#include <algorithm>
#include <ranges>

#include "asm/support/bytes.hpp"
#include "emulator/debug/session.hpp"

namespace gcnkit::debug {
namespace {

constexpr unsigned lines_listed = 10;
constexpr size_t most_displays = 64, most_values_kept = 1 << 16, most_examined = 1 << 16;

}  // namespace

std::string Session::value_text(const Printout& printout, const Value& value) const {
  return text_of(value, scope(), {printout.format.letter}, most_elements_);
}

void Session::print(StringRef text) {
  const Printout printout = Printout::parse(text, source_.processor());
  if (printout.format.count != 0) {
    refuse("only 'x' takes a count; with 'print', write out[0]@{}", printout.format.count);
  }
  const Scope here = scope();
  Value value = formatted(evaluate(printout.expression, here), printout.format, here);
  const std::string shown = value_text(printout, value);
  // A long array stays where it is, as a pointer would.
  const auto* array = std::get_if<Array>(&value);
  if (std::holds_alternative<Registers>(value) || (array != nullptr && array->shape.empty())) {
    value = here.numbers_of(value);
  }
  if (history_.size() == most_values_kept) history_.clear();
  history_.push_back(std::move(value));
  say("{}\n", assignment(fmt::format("${}", history_.size()), shown));
}

void Session::examine(StringRef text) {
  const bool has_format = text.starts_with("/");
  Format format = Format::take(text, source_.processor());
  if (format.type == nullptr && format.letter == 0 && format.bits == 0 && (text.empty() || !has_format)) {
    const uint32_t count = format.count != 0 || !text.empty() ? format.count : last_examined_.count;
    format = last_examined_;
    format.count = count;
    if (!text.empty() && format.letter == 'i') format = {};
  }
  if (text.empty() && !next_examined_) refuse("give an address, a buffer or an LDS array");
  const Scope here = scope();
  write_(examined(format, text.empty() ? *next_examined_ : here.address_in(evaluate(Expression::parse(text), here))));
  last_examined_ = format;
}

std::string Session::examined(const Format& format, uint64_t address) {
  const uint32_t count = std::max(format.count, 1U);
  if (count > most_examined) throw Error(ErrorCode::limit, fmt::format("'x' shows at most {} elements", most_examined));
  if (format.letter == 'm') refuse("only 'print' shows a matrix");
  const Scope here = scope();
  std::string text;
  if (format.letter == 'i') {
    const uint32_t first = source_.spots_of_address(source_.places.origin() + address).begin()->first;
    for (const CodeSite& site : std::span(source_.code.sites()).subspan(first) | std::views::take(count)) {
      text += source_.places.disassembly_of(site.instruction, this->here() != nullptr && site.index == here.site);
      next_examined_ = site.instruction.next_address() - source_.places.origin();
    }
    return text;
  }
  const NamedArray* holder = machine().array_at(address);
  const Type& own = holder != nullptr ? *holder->type : dword_type();
  const Type& type = format.type_for(own);
  const Array array{address, &type, {type.bits % 8 == 0 ? count : align_up(count, 8)}};
  const Table table = here.read(array, array.shape);
  const size_t in_row = type.bits == 64 ? 2 : type.bits == 32 ? 4 : 8;
  for (size_t i = 0; i < count; ++i) {
    if (i % in_row == 0) {
      text += fmt::format("{}{}:", i == 0 ? "" : "\n", machine().describe(address + i * type.bits / 8));
    }
    text += "\t" + (format.letter == 'x' ? fmt::format("{:#0{}x}", table.codes[i], 2 + 2 * type.bytes())
                                         : text_of(type, table.codes[i], format.letter));
  }
  next_examined_ = address + array.bytes();
  return text + "\n";
}

std::string Session::display_text(unsigned number, const Printout& printout) {
  const std::string title = fmt::format("{}: {}", number, printout.text);
  try {
    const Scope here = scope();
    const Value value = evaluate(printout.expression, here);
    if (printout.format.letter == 'i' || printout.format.count != 0) {
      return title + "\n" + examined(printout.format, here.address_in(value));
    }
    return assignment(title, value_text(printout, formatted(value, printout.format, here))) + "\n";
  } catch (const Error& error) {
    return fmt::format("{} = <{}>\n", title, error.what());
  }
}

void Session::display(StringRef text) {
  if (text.empty()) {
    for (const auto& [number, printout] : displays_) write_(display_text(number, printout));
    return;
  }
  if (displays_.size() == most_displays) {
    throw Error(ErrorCode::limit, fmt::format("at most {} values can be displayed", most_displays));
  }
  Printout printout = Printout::parse(text, source_.processor());
  const Printout& added = displays_[++displays_made_] = std::move(printout);
  if (wave() != nullptr) write_(display_text(displays_made_, added));
}

void Session::undisplay(StringRef text) {
  if (text.empty()) displays_.clear();
  while (!text.empty()) {
    const uint32_t number = whole_number(take_word(text), "display's number");
    if (displays_.erase(number) == 0) refuse("there is no display {}", number);
  }
}

void Session::info_display(StringRef text) {
  expect_nothing(text);
  if (displays_.empty()) say("Nothing is displayed.\n");
  for (const auto& [number, printout] : displays_) say("{}: {}\n", number, printout.text);
}

std::string Session::frame_text(size_t index, const Frame& frame) const {
  return fmt::format("#{:<2} {}\n", index, place_text(source_, frame));
}

void Session::backtrace(StringRef text) {
  const std::vector<Frame> all = frames();
  const size_t count = text.empty() || text == "full" ? all.size() : whole_number(text, "count");
  for (size_t i = 0; i < std::min(count, all.size()); ++i) write_(frame_text(i, all[i]));
}

void Session::select_frame(StringRef text, int step) {
  const std::vector<Frame> all = frames();
  const int64_t given = !text.empty() ? whole_number(text, "frame") : step != 0 ? 1 : focus_->frame;
  const int64_t index = step == 0 ? given : static_cast<int64_t>(focus_->frame) + step * given;
  if (index < 0 || index >= std::ssize(all)) {
    refuse("there is no frame {}: the wave has 0 to {}", index, all.size() - 1);
  }
  focus_->frame = index;
  next_listed_.reset();
  write_(frame_text(index, all[index]) + line_text(source_, all[index]));
}

void Session::select_wave(StringRef text, std::string_view keyword) {
  if (!text.empty()) {
    const std::string whole = fmt::format("{} {}", keyword, text.str());
    StringRef rest = whole;
    const Filter filter = Filter::take(rest, machine());
    if (filter.condition) refuse("a wave is chosen by its number, and not by a condition");
    if (machine().resident_groups().empty()) refuse("no wave is running");
    const uint32_t number = filter.group.value_or(focus_ ? focus_->group : 0);
    const Group* group = machine().find_group(number);
    if (group == nullptr) {
      refuse("{} is not resident now; to get there, set a breakpoint with 'workgroup {}' after its place",
             machine().names.group(number), number);
    }
    if (filter.wave.value_or(0) >= group->waves.size()) {
      refuse("{} has only {} waves", machine().names.group(number), group->waves.size());
    }
    focus_on(&group->waves[filter.wave.value_or(0)]);
    next_listed_.reset();
  }
  if (wave() == nullptr) refuse("no wave is running");
  say("[{}, thread {}: {}]\n", machine().name_of(*wave()), thread_number(*wave(), machine()),
      activity_text(machine(), *wave()));
  if (wave()->has_begun()) select_frame("", 0);
}

void Session::select_lanes(StringRef text) {
  if (!text.empty()) lanes_ = parse_lanes(text);
  if (lanes_ == all_lanes) lanes_ = 0;
  if (text.empty()) {
    say("{}\n", lanes_ == 0 ? "All lanes are shown." : fmt::format("The lanes {:#x} are shown.", lanes_));
  }
}

void Session::info_waves(StringRef text) {
  if (text != "all") expect_nothing(text);
  write_(waves_text(machine(), wave(), text == "all"));
}

void Session::list(StringRef text) {
  const Scope seen_from = scope();
  const auto [from, to] = text.split(',');
  const auto line_of = [&](StringRef place) {
    if (const auto line = source_.parse_line(place.trim())) return *line;
    const auto [site, level] = *find_spots(place, seen_from, here()).begin();
    return source_.statement_at(site, level).location;
  };
  const bool goes_on = text.empty() && next_listed_;
  SourceLocation first = goes_on             ? *next_listed_
                         : !from.empty()     ? line_of(from)
                         : here() != nullptr ? here()->location
                                             : source_.statement_at(seen_from.site, 0).location;
  const auto lines = first.line != 0 ? source_.lines_of(first.file) : std::span<const std::string>();
  if (lines.empty()) {
    const uint32_t site = from.empty() ? seen_from.site : find_spots(from, seen_from, here()).begin()->first;
    const uint32_t start = site - std::min(site, lines_listed / 2);
    return write_(disassembly_text(source_, start, std::min<size_t>(start + lines_listed, source_.code.sites().size()),
                                   here() != nullptr ? seen_from.site : none));
  }
  if (!goes_on && !text.contains(',')) first.line -= std::min(first.line - 1, lines_listed / 2);
  if (first.line > lines.size()) refuse("{} has only {} lines", first.file, lines.size());
  const size_t last =
      std::min<size_t>(to.trim().empty() ? first.line + lines_listed - 1 : line_of(to).line, lines.size());
  for (; first.line <= last; ++first.line) say("{}\t{}\n", first.line, lines[first.line - 1]);
  next_listed_ = first;
}

void Session::disassemble(StringRef text) {
  constexpr uint32_t longest_whole = 200, around = 20;
  if (text.starts_with("/")) take_word(text);
  const Scope seen_from = scope();
  const auto [from, to] = text.split(',');
  // As in gdb, a number is an offset here, and no line.
  const auto offset_of = [&](StringRef place) {
    return static_cast<uint64_t>(seen_from.integer_of(evaluate(Expression::parse(place), seen_from)));
  };
  const auto site_from = [&](uint64_t offset) -> uint32_t {
    const auto& sites = source_.code.sites();
    return std::ranges::lower_bound(sites, source_.places.origin() + offset, {},
                                    [](const CodeSite& site) { return site.instruction.address; }) -
           sites.begin();
  };
  const uint32_t centre = from.empty() ? seen_from.site : site_from(offset_of(from));
  if (centre == source_.code.sites().size()) refuse("the kernel has no instruction there");
  auto [first, end] = source_.function_around(centre);
  const bool is_cut = to.empty() && end - first > longest_whole && source_.function_name(centre) != from.trim();
  if (!to.empty()) {
    first = centre;
    end = site_from(offset_of(to) + (to.ltrim().starts_with("+") ? offset_of(from) : 0));
  } else if (is_cut) {
    first = std::max(first, centre - std::min(centre, around));
    end = std::min(end, centre + around);
  }
  write_(disassembly_text(source_, first, end, here() != nullptr ? seen_from.site : none));
  if (is_cut) say("['disassemble {}' shows all of it]\n", source_.function_name(centre));
}

void Session::info_registers(StringRef text, bool shows_all) {
  const RegisterStyle how{Format::take(text, source_.processor()), {}, most_elements_};
  const Scope here = scope();
  here.running_wave();
  if (text.empty()) return say("  pc = {}\n{}", source_.offset_text(here.site), registers_text(here, how, shows_all));
  while (!text.empty()) {
    const StringRef name = take_word(text);
    const Value value = evaluate(Expression::parse(name.starts_with("$") ? name.str() : "$" + name.str()), here);
    const auto* registers = std::get_if<Registers>(&value);
    say("  {}\n", registers != nullptr ? register_text(here, *registers, how)
                                       : assignment(name, text_of(value, here, {}, most_elements_)));
  }
}

std::string Session::named_text(const std::string& name) const {
  try {
    const Scope here = scope();
    const Value value = here.look_up(name);
    const auto* array = std::get_if<Array>(&value);
    if (array == nullptr) return assignment(name, text_of(formatted(value, {}, here), here, {}, most_elements_)) + "\n";
    return fmt::format(
        "{} = {}[{}] at {}\n", name, array->type->name, fmt::join(array->shape, "]["),
        is_in_lds(array->address) ? fmt::format("lds+{}", array->address) : fmt::format("{:#x}", array->address));
  } catch (const Error& error) {
    return fmt::format("{} = <{}>\n", name, error.what());
  }
}

void Session::info_locals(StringRef text) {
  expect_nothing(text);
  const Scope here = scope();
  here.running_wave();
  std::vector<const RegisterName*> names = source_.names_at(here.site, here.level);
  // A function sees the kernel's names too, but they belong to the kernel's frame.
  if (source_.function_name(here.site) != source_.kernel().name) {
    const uint64_t start = source_.address_of(source_.function_around(here.site).first);
    std::erase_if(names, [&](const RegisterName* name) { return name->extent.begin < start; });
  }
  if (names.empty()) say("No register has a name here; see 'info registers'.\n");
  for (const RegisterName* name : names) write_(named_text(name->name));
}

void Session::info_arguments(StringRef text) {
  expect_nothing(text);
  const auto& arguments = source_.kernel().arguments;
  for (size_t position = 0; const ArgumentInfo& argument : arguments) {
    const std::string name = argument.name.empty() ? fmt::format("arg{}", position) : argument.name;
    ++position;
    const bool is_padding = std::ranges::count(arguments, name, &ArgumentInfo::name) > 1;
    if (argument.kind != ArgumentInfo::Kind::hidden && !is_padding) write_(named_text(name));
  }
  for (const NamedArray& array : machine().arrays) {
    if (array.position != none && array.position >= arguments.size()) write_(named_text(array.name));
  }
}

void Session::info_lds(StringRef text) {
  expect_nothing(text);
  write_(named_text("lds"));
  for (const NamedArray& array : machine().arrays) {
    if (is_in_lds(array.address) && !array.name.empty()) write_(named_text(array.name));
  }
}

}  // namespace gcnkit::debug
