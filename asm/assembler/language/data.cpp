// Directives that put data and padding into a section.
#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/LEB128.h>

#include "asm/assembler/language/expression.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::as {
namespace {

constexpr int max_alignment_log = 16;
constexpr const char* only_zeros = "this section can only hold zeros";

void put(Sweep& sweep, std::string_view bytes, uint64_t times = 1) {
  if (bytes.empty()) return;
  const bool is_zero = bytes.find_first_not_of('\0') == std::string_view::npos;
  if (sweep.section().kind == Section::Kind::bss && !is_zero) fail(nullptr, only_zeros);
  sweep.sections.grow(std::min(times, sweep.session.limits.object_bytes + 1) * bytes.size());
  std::string& contents = sweep.section().bytes;
  if (is_zero) {
    contents.append(times * bytes.size(), '\0');
  } else {
    while (times-- != 0) contents += bytes;
  }
}

void put_integer(Sweep& sweep, uint64_t value, unsigned size, uint64_t times = 1) {
  std::string bytes;
  append(bytes, value, size);
  put(sweep, bytes, times);
}

int64_t lowest(unsigned size) { return size == 8 ? INT64_MIN : -(int64_t{1} << (8 * size - 1)); }
int64_t highest(unsigned size) { return size == 8 ? INT64_MAX : (int64_t{1} << 8 * size) - 1; }

int64_t sized_integer(Sweep& sweep, Cursor& cursor, unsigned size) {
  return integer(sweep, cursor, lowest(size), highest(size));
}

/// Calls `item` for each of a list. What would go into a dropped section is not even read.
void for_each_item(Sweep& sweep, Cursor& cursor, const std::function<void()>& item) {
  if (sweep.section().kind == Section::Kind::dropped) cursor.rest();
  for (bool more = !cursor.done(); more; more = cursor.accept(',')) item();
}

void put_address(Sweep& sweep, Value address, unsigned size, const char* at) {
  if (address.specifier == Specifier::none) address.specifier = Specifier::abs64;
  if (size != size_of(address.specifier) || address.specifier == Specifier::abs32_lo ||
      address.specifier == Specifier::abs32_hi) {
    fail(at, "an address takes 8 bytes, or 4 if it is relative");
  }
  if (address.specifier == Specifier::abs64 && sweep.section().kind != Section::Kind::data) {
    fail(at, "the loader fills in an address, so it must lie in .data");
  }
  if (sweep.section().kind == Section::Kind::bss) fail(at, only_zeros);
  sweep.sections.add_relocation(sweep.here().number, address, at);
  put_integer(sweep, 0, size);
}

/// Numbers among code are often instructions, so they get a line as instructions do.
void note_line(Sweep& sweep) {
  Section& section = sweep.section();
  if (section.kind != Section::Kind::text || section.bytes.size() % 4 != 0) return;
  sweep.memory.add(cost::row);
  section.rows.push_back({static_cast<uint32_t>(section.bytes.size()), sweep.reader.place()});
}

template <unsigned size>
void integers(Sweep& sweep, Cursor& cursor) {
  if (!cursor.done()) note_line(sweep);
  for_each_item(sweep, cursor, [&] {
    const char* at = cursor.position();
    const Value value = evaluate(sweep, cursor);
    if (is_known(sweep, value, at) && value.is_address()) return put_address(sweep, value, size, at);
    if (value.real && size != 8) fail(at, "expected an integer; use .float for a real number");
    if (value.number < lowest(size) || value.number > highest(size)) {
      fail(at, fmt::format("{} does not fit in {} bits", value.number, 8 * size));
    }
    put_integer(sweep, value.number, size);
  });
}

template <class Real, class Bits>
void reals(Sweep& sweep, Cursor& cursor) {
  for_each_item(sweep, cursor, [&] {
    const char* at = cursor.position();
    Cursor lookahead = cursor;
    const double sign = lookahead.accept('-') ? -1 : 1;
    const std::string word = lower_case(lookahead.word());
    double number = word == "nan" ? std::numeric_limits<double>::quiet_NaN() : sign * HUGE_VAL;
    if (word == "nan" || word == "inf" || word == "infinity") {
      cursor = lookahead;
    } else {
      const Value value = evaluate(sweep, cursor);
      if (is_known(sweep, value, at) && value.is_address()) fail(at, "expected a number");
      number = value.as_real();
      if (std::isinf(static_cast<Real>(number))) fail(at, "this number is too large");
    }
    put_integer(sweep, std::bit_cast<Bits>(static_cast<Real>(number)), sizeof(Real));
  });
}

template <bool terminated>
void strings(Sweep& sweep, Cursor& cursor) {
  for_each_item(sweep, cursor, [&] {
    const std::string text = cursor.string();
    put(sweep, {text.c_str(), text.size() + (terminated ? 1 : 0)});
  });
}

template <bool is_signed>
void leb128(Sweep& sweep, Cursor& cursor) {
  for_each_item(sweep, cursor, [&] {
    const int64_t value = integer(sweep, cursor);
    llvm::SmallString<10> bytes;
    llvm::raw_svector_ostream stream(bytes);
    is_signed ? llvm::encodeSLEB128(value, stream) : llvm::encodeULEB128(value, stream);
    put(sweep, bytes.str());
  });
}

void space(Sweep& sweep, Cursor& cursor) {
  const int64_t count = integer(sweep, cursor, 0, INT64_MAX, "a size");
  put_integer(sweep, cursor.accept(',') ? sized_integer(sweep, cursor, 1) : 0, 1, count);
}

void fill(Sweep& sweep, Cursor& cursor) {
  const int64_t count = integer(sweep, cursor, 0, INT64_MAX, "a count");
  const auto size = static_cast<unsigned>(cursor.accept(',') ? integer(sweep, cursor, 1, 8, "a size") : 1);
  const int64_t value = cursor.accept(',') ? sized_integer(sweep, cursor, std::min(size, 4U)) : 0;
  put_integer(sweep, static_cast<uint32_t>(value), size, count);
}

void origin(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const Value target = evaluate(sweep, cursor);
  const int64_t value = cursor.accept(',') ? sized_integer(sweep, cursor, 1) : 0;
  if (!is_known(sweep, target, at)) return;
  if (target.real || (target.is_address() && target.section != sweep.sections.index()) ||
      target.number < sweep.here().number) {
    fail(at, ".org can only move forward in the current section");
  }
  put_integer(sweep, value, 1, target.number - sweep.here().number);
}

void include_binary(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const std::string name = cursor.string();
  const auto path = sweep.session.sources.locate(name, sweep.reader.line().file);
  if (!path) fail(at, fmt::format("cannot find '{}'", name));
  std::string bytes;
  try {
    bytes = sweep.session.sources.read(*path);
  } catch (const Error& error) {
    fail(at, error.what());
  }
  sweep.reader.charge(0, bytes.size());
  const auto size = static_cast<int64_t>(bytes.size());
  const int64_t skip = cursor.accept(',') && cursor.peek() != ',' ? integer(sweep, cursor, 0, size, "an offset") : 0;
  put(sweep, std::string_view(bytes).substr(skip, cursor.accept(',') ? integer(sweep, cursor, 0) : size));
}

uint64_t padding(Sweep& sweep, uint64_t alignment) { return -sweep.section().bytes.size() & (alignment - 1); }

template <bool as_power, unsigned size>
void align_with(Sweep& sweep, Cursor& cursor) {
  const uint64_t alignment = as_power ? 1 << integer(sweep, cursor, 0, max_alignment_log, "the power of an alignment")
                                      : parse_alignment(sweep, cursor);
  std::optional<int64_t> value;
  if (cursor.accept(',') && cursor.peek() != ',') value = sized_integer(sweep, cursor, size);
  const uint64_t gap = padding(sweep, alignment);
  sweep.sections.raise_alignment(sweep.section(), alignment);
  if (cursor.accept(',') && gap > static_cast<uint64_t>(integer(sweep, cursor, 0))) return;
  if (!value) return align(sweep, alignment);
  put_integer(sweep, 0, 1, gap % size);
  put_integer(sweep, *value, size, gap / size);
}

}  // namespace

constexpr Directives data_directives = {
    {".byte", integers<1>},
    {".short", integers<2>},
    {".hword", integers<2>},
    {".2byte", integers<2>},
    {".value", integers<2>},
    {".long", integers<4>},
    {".int", integers<4>},
    {".4byte", integers<4>},
    {".quad", integers<8>},
    {".8byte", integers<8>},
    {".float", reals<float, uint32_t>},
    {".single", reals<float, uint32_t>},
    {".double", reals<double, uint64_t>},
    {".ascii", strings<false>},
    {".asciz", strings<true>},
    {".string", strings<true>},
    {".uleb128", leb128<false>},
    {".sleb128", leb128<true>},
    {".zero", space},
    {".space", space},
    {".skip", space},
    {".fill", fill},
    {".org", origin},
    {".incbin", include_binary},
    {".align", align_with<false, 1>},
    {".balign", align_with<false, 1>},
    {".balignw", align_with<false, 2>},
    {".balignl", align_with<false, 4>},
    {".p2align", align_with<true, 1>},
    {".p2alignw", align_with<true, 2>},
    {".p2alignl", align_with<true, 4>},
};

uint64_t parse_alignment(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const uint64_t alignment = std::max<int64_t>(integer(sweep, cursor, 0, 1 << max_alignment_log, "an alignment"), 1);
  if (!std::has_single_bit(alignment)) fail(at, "an alignment must be a power of 2");
  return alignment;
}

void align(Sweep& sweep, uint64_t alignment) {
  const uint64_t gap = padding(sweep, alignment);
  sweep.sections.raise_alignment(sweep.section(), alignment);
  put_integer(sweep, 0, 1, gap % 4);
  put_integer(sweep, sweep.section().kind == Section::Kind::text ? isa::nop_word : 0, 4, gap / 4);
}

}  // namespace gcnkit::as
