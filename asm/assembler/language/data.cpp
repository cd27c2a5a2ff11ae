// Directives that put data and padding into a section.
#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/LEB128.h>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

constexpr uint32_t s_nop = 0xbf800000;
constexpr int max_alignment_log = 16;
constexpr const char* only_zeros = "this section can only hold zeros";

void put(Pass& pass, std::string_view bytes, uint64_t times = 1) {
  if (bytes.empty()) return;
  const bool is_zero = bytes.find_first_not_of('\0') == std::string_view::npos;
  if (pass.section().kind == Section::Kind::bss && !is_zero) fail(nullptr, only_zeros);
  grow(pass, std::min(times, pass.session.limits.object_bytes + 1) * bytes.size());
  std::string& contents = pass.section().bytes;
  if (is_zero) {
    contents.append(times * bytes.size(), '\0');
  } else {
    while (times-- != 0) contents += bytes;
  }
}

void put_integer(Pass& pass, uint64_t value, unsigned size, uint64_t times = 1) {
  std::string bytes;
  append(bytes, value, size);
  put(pass, bytes, times);
}

int64_t lowest(unsigned size) { return size == 8 ? INT64_MIN : -(int64_t{1} << (8 * size - 1)); }
int64_t highest(unsigned size) { return size == 8 ? INT64_MAX : (int64_t{1} << 8 * size) - 1; }

int64_t sized_integer(Pass& pass, Cursor& cursor, unsigned size) {
  return integer(pass, cursor, lowest(size), highest(size));
}

/// Calls `item` for each of a list. What would go into a dropped section is not even read.
void for_each_item(Pass& pass, Cursor& cursor, const std::function<void()>& item) {
  if (pass.section().kind == Section::Kind::dropped) cursor.rest();
  for (bool more = !cursor.done(); more; more = cursor.accept(',')) item();
}

void put_address(Pass& pass, Value address, unsigned size, const char* at) {
  if (address.specifier == Specifier::none) address.specifier = Specifier::abs64;
  if (size != size_of(address.specifier) || address.specifier == Specifier::abs32_lo ||
      address.specifier == Specifier::abs32_hi) {
    fail(at, "an address takes 8 bytes, or 4 if it is relative");
  }
  if (address.specifier == Specifier::abs64 && pass.section().kind != Section::Kind::data) {
    fail(at, "the loader fills in an address, so it must lie in .data");
  }
  if (pass.section().kind == Section::Kind::bss) fail(at, only_zeros);
  add_relocation(pass, pass.here().number, address, at);
  put_integer(pass, 0, size);
}

/// Numbers among code are often instructions, so they get a line as instructions do.
void note_line(Pass& pass) {
  Section& section = pass.section();
  if (section.kind != Section::Kind::text || section.bytes.size() % 4 != 0) return;
  pass.memory.add(cost::row);
  section.rows.push_back({static_cast<uint32_t>(section.bytes.size()), pass.reader.place()});
}

template <unsigned size>
void integers(Pass& pass, Cursor& cursor) {
  if (!cursor.done()) note_line(pass);
  for_each_item(pass, cursor, [&] {
    const char* at = cursor.position();
    const Value value = evaluate(pass, cursor);
    if (is_known(pass, value, at) && value.is_address()) return put_address(pass, value, size, at);
    if (value.real && size != 8) fail(at, "expected an integer; use .float for a real number");
    if (value.number < lowest(size) || value.number > highest(size)) {
      fail(at, fmt::format("{} does not fit in {} bits", value.number, 8 * size));
    }
    put_integer(pass, value.number, size);
  });
}

template <class Real, class Bits>
void reals(Pass& pass, Cursor& cursor) {
  for_each_item(pass, cursor, [&] {
    const char* at = cursor.position();
    Cursor lookahead = cursor;
    const double sign = lookahead.accept('-') ? -1 : 1;
    const std::string word = lower_case(lookahead.word());
    double number = word == "nan" ? std::numeric_limits<double>::quiet_NaN() : sign * HUGE_VAL;
    if (word == "nan" || word == "inf" || word == "infinity") {
      cursor = lookahead;
    } else {
      const Value value = evaluate(pass, cursor);
      if (is_known(pass, value, at) && value.is_address()) fail(at, "expected a number");
      number = value.as_real();
      if (std::isinf(static_cast<Real>(number))) fail(at, "this number is too large");
    }
    put_integer(pass, std::bit_cast<Bits>(static_cast<Real>(number)), sizeof(Real));
  });
}

template <bool terminated>
void strings(Pass& pass, Cursor& cursor) {
  for_each_item(pass, cursor, [&] {
    const std::string text = cursor.string();
    put(pass, {text.c_str(), text.size() + (terminated ? 1 : 0)});
  });
}

template <bool is_signed>
void leb128(Pass& pass, Cursor& cursor) {
  for_each_item(pass, cursor, [&] {
    const int64_t value = integer(pass, cursor);
    llvm::SmallString<10> bytes;
    llvm::raw_svector_ostream stream(bytes);
    is_signed ? llvm::encodeSLEB128(value, stream) : llvm::encodeULEB128(value, stream);
    put(pass, bytes.str());
  });
}

void space(Pass& pass, Cursor& cursor) {
  const int64_t count = integer(pass, cursor, 0, INT64_MAX, "a size");
  put_integer(pass, cursor.accept(',') ? sized_integer(pass, cursor, 1) : 0, 1, count);
}

void fill(Pass& pass, Cursor& cursor) {
  const int64_t count = integer(pass, cursor, 0, INT64_MAX, "a count");
  const auto size = static_cast<unsigned>(cursor.accept(',') ? integer(pass, cursor, 1, 8, "a size") : 1);
  const int64_t value = cursor.accept(',') ? sized_integer(pass, cursor, std::min(size, 4U)) : 0;
  put_integer(pass, static_cast<uint32_t>(value), size, count);
}

void origin(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const Value target = evaluate(pass, cursor);
  const int64_t value = cursor.accept(',') ? sized_integer(pass, cursor, 1) : 0;
  if (!is_known(pass, target, at)) return;
  if (target.real || (target.is_address() && target.section != pass.section_index) ||
      target.number < pass.here().number) {
    fail(at, ".org can only move forward in the current section");
  }
  put_integer(pass, value, 1, target.number - pass.here().number);
}

void include_binary(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const std::string name = cursor.string();
  const auto path = pass.session.sources.locate(name, pass.reader.line().file);
  if (!path) fail(at, fmt::format("cannot find '{}'", name));
  std::string bytes;
  try {
    bytes = pass.session.sources.read(*path);
  } catch (const Error& error) {
    fail(at, error.what());
  }
  pass.reader.charge(0, bytes.size());
  const auto size = static_cast<int64_t>(bytes.size());
  const int64_t skip = cursor.accept(',') && cursor.peek() != ',' ? integer(pass, cursor, 0, size, "an offset") : 0;
  put(pass, std::string_view(bytes).substr(skip, cursor.accept(',') ? integer(pass, cursor, 0) : size));
}

uint64_t padding(Pass& pass, uint64_t alignment) { return -pass.section().bytes.size() & (alignment - 1); }

template <bool as_power, unsigned size>
void align_with(Pass& pass, Cursor& cursor) {
  const uint64_t alignment = as_power ? 1 << integer(pass, cursor, 0, max_alignment_log, "the power of an alignment")
                                      : parse_alignment(pass, cursor);
  std::optional<int64_t> value;
  if (cursor.accept(',') && cursor.peek() != ',') value = sized_integer(pass, cursor, size);
  const uint64_t gap = padding(pass, alignment);
  raise_alignment(pass, pass.section(), alignment);
  if (cursor.accept(',') && gap > static_cast<uint64_t>(integer(pass, cursor, 0))) return;
  if (!value) return align(pass, alignment);
  put_integer(pass, 0, 1, gap % size);
  put_integer(pass, *value, size, gap / size);
}

constexpr Directive data_table[] = {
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

}  // namespace

Directives data_directives() { return data_table; }

uint64_t parse_alignment(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const uint64_t alignment = std::max<int64_t>(integer(pass, cursor, 0, 1 << max_alignment_log, "an alignment"), 1);
  if (!std::has_single_bit(alignment)) fail(at, "an alignment must be a power of 2");
  return alignment;
}

void align(Pass& pass, uint64_t alignment) {
  const uint64_t gap = padding(pass, alignment);
  raise_alignment(pass, pass.section(), alignment);
  put_integer(pass, 0, 1, gap % 4);
  put_integer(pass, pass.section().kind == Section::Kind::text ? s_nop : 0, 4, gap / 4);
}

}  // namespace gcnkit::as
