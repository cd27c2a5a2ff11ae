#include "cli/kernel_arguments.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>

#include "cli/descriptions.hpp"

namespace gcnkit::cli {
namespace {

constexpr size_t chunk_bytes = 4 << 20;

/// Calls `visit(offset, chunk)` along an array, so that the host never holds a whole copy.
template <class Visit>
void in_chunks(uint64_t size, Visit visit) {
  std::vector<std::byte> chunk(std::min<uint64_t>(size, chunk_bytes));
  for (uint64_t offset = 0; offset < size; offset += chunk.size()) {
    check_interrupt();
    visit(offset, std::span(chunk).first(std::min<uint64_t>(chunk.size(), size - offset)));
  }
}

/// What stands before the first separator, and what after. The first is empty if there is no separator.
std::pair<std::string_view, std::string_view> split_prefix(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {{}, text};
  return {text.substr(0, at), text.substr(at + 1)};
}

ArrayLayout parse_layout(std::string_view text) {
  const auto [type_name, shape] = split_prefix(text, ':');
  const auto type = parse_scalar_type(type_name);
  if (!type) throw Error("write a zeroed buffer as zeros:TYPE:SHAPE, such as zeros:f32:256 or zeros:u32:64x64");
  return {*type, parse_wholes(shape, 'x', 0, UINT64_MAX)};
}

bool names_npy_file(std::string_view text) { return text.size() >= 4 && strncasecmp(text.end() - 4, ".npy", 4) == 0; }

bool is_identifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

bool has_offset(std::string_view word) { return split_prefix(word, '=').first.starts_with('@'); }
uint32_t parse_offset(std::string_view place) { return parse_whole(place.substr(1), 0, UINT32_MAX); }

Argument::Value parse_bare_number(const ArgumentInfo& parameter, std::string_view text) {
  if (parameter.kind == ArgumentInfo::Kind::dynamic_lds) throw Error("give dynamic LDS as lds:BYTES");
  if (const auto type = parse_scalar_type(parameter.type_name)) return parse_scalar(text, *type);
  const auto hinted = parse_scalar_type(parameter.value_type);
  if (hinted && parameter.kind == ArgumentInfo::Kind::value && size_of(*hinted) == parameter.size) {
    return parse_scalar(text, *hinted);
  }
  const bool is_whole = text.find_first_not_of("+-0123456789") == std::string_view::npos || text.starts_with("0x");
  const bool has_scalar_size = parameter.size == 8 || parameter.size == 2 || (parameter.size == 1 && is_whole);
  throw Error(fmt::format("the kernel declares no scalar type for it, so name one, as in {}{}:{}{}",
                          !is_whole               ? 'f'
                          : text.starts_with('-') ? 'i'
                                                  : 'u',
                          has_scalar_size ? 8 * parameter.size : 32, text,
                          parameter.size > 8 ? ", with a comma before each further member" : ""));
}

size_t padded(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

/// "f32:1,2,i32:3" is a vector or a struct, laid out as in C. A type holds until the next one.
Argument::Value parse_members(const ArgumentInfo& parameter, std::string_view text) {
  std::vector<std::byte> bytes;
  std::optional<ScalarType> type;
  size_t alignment = 1;
  for (const auto word : std::views::split(text, ',')) {
    const auto [prefix, number] = split_prefix({word.begin(), word.end()}, ':');
    if (!prefix.empty()) type = parse_scalar_type(prefix);
    if (!type) throw Error(fmt::format("'{}' lacks a type; write a vector or a struct as f32:1,2,i32:3", text));
    alignment = std::max(alignment, size_of(*type));
    bytes.resize(padded(bytes.size(), size_of(*type)));
    std::ranges::copy(parse_scalar(number, *type).bytes, std::back_inserter(bytes));
  }
  bytes.resize(padded(bytes.size(), alignment));
  const bool is_padded_triple = parameter.type_name.ends_with('3') && 4 * bytes.size() == 3 * parameter.size;
  if (is_padded_triple) bytes.resize(parameter.size);
  return {std::move(bytes), std::nullopt};
}

}  // namespace

DeviceArray DeviceArray::zeros(const Device& device, const ArrayLayout& layout) {
  return {device.allocate_bytes(layout.size_bytes(), layout.type), layout};
}

DeviceArray DeviceArray::load(const Device& device, const std::filesystem::path& path) {
  NpyReader file(path);
  DeviceArray array = zeros(device, file.layout());
  in_chunks(array.layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    file.read_bytes(offset / size_of(array.layout.type), chunk);
    array.buffer.write_bytes(chunk, offset);
  });
  return array;
}

void DeviceArray::save(const std::filesystem::path& path) const {
  NpyWriter file(path, layout);
  in_chunks(layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    buffer.read_bytes(chunk, offset);
    file.write(chunk);
  });
  file.commit();
}

void DeviceArray::print() const {
  const uint64_t row_length = layout.shape.empty() ? 1 : layout.shape.back();
  uint64_t printed = 0;
  in_chunks(layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    buffer.read_bytes(chunk, offset);
    fmt::memory_buffer text;
    visit_scalar(layout.type, [&]<class T>(T value) {
      using Shown = std::conditional_t<std::is_same_v<T, _Float16>, float, T>;
      for (size_t at = 0; at < chunk.size(); at += sizeof value) {
        std::memcpy(&value, &chunk[at], sizeof value);
        fmt::format_to(fmt::appender(text), "{}", static_cast<Shown>(value));
        text.push_back(++printed % row_length == 0 ? '\n' : ' ');
      }
    });
    std::fwrite(text.data(), 1, text.size(), stdout);
  });
}

KernelArguments::KernelArguments(const Device& device, const KernelInfo& kernel, std::span<const std::string> words)
    : kernel_(kernel) {
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (parameter.kind != ArgumentInfo::Kind::hidden) parameters_.push_back(&parameter);
  }
  // Without metadata, or with offsets, each argument is taken for what it looks like.
  const bool is_declared = kernel.declares_arguments && std::ranges::none_of(words, has_offset);
  static const ArgumentInfo undeclared{.kind = ArgumentInfo::Kind::other};
  if (!is_declared) parameters_.assign(words.size(), &undeclared);
  const std::vector<std::optional<std::string>> texts = in_order(words);
  for (size_t i = 0; i < texts.size(); ++i) {
    try {
      if (!texts[i]) {
        arrays_.emplace_back();
        values_.emplace_back(Argument::Value{std::vector<std::byte>(parameters_[i]->size), std::nullopt});
      } else if (has_offset(*texts[i])) {
        const auto [place, value] = split_prefix(*texts[i], '=');
        add(device, *parameters_[i], value);
        values_.back().offset = parse_offset(place);
      } else {
        add(device, *parameters_[i], *texts[i]);
      }
    } catch (const Error& error) {
      const std::string declared = is_declared ? " (" + declaration_of(*parameters_[i]) + ")" : "";
      throw Error(error.code(), fmt::format("argument {}{}: {}", i, declared, error.what()));
    }
  }
}

const DeviceArray& KernelArguments::array(std::string_view name_or_position) const {
  auto position = position_of(name_or_position);
  for (size_t i = 0; i < parameters_.size() && !position; ++i) {
    const bool is_there = name_or_position.starts_with('@') && values_[i].offset == parse_offset(name_or_position);
    if (is_there || name_or_position == std::to_string(i)) position = i;
  }
  if (!position) throw Error(fmt::format("there is no argument '{}' in {}", name_or_position, signature_of(kernel_)));
  if (!arrays_[*position]) throw Error(fmt::format("argument '{}' is not a buffer", name_or_position));
  return *arrays_[*position];
}

std::vector<std::vector<uint64_t>> KernelArguments::shapes() const {
  std::vector<std::vector<uint64_t>> shapes;
  for (const auto& array : arrays_) shapes.push_back(array ? array->layout.shape : std::vector<uint64_t>());
  return shapes;
}

std::optional<size_t> KernelArguments::position_of(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &ArgumentInfo::name);
  if (name.empty() || found == parameters_.end()) return std::nullopt;
  return found - parameters_.begin();
}

bool KernelArguments::is_padding(const ArgumentInfo* parameter) const {
  return parameter->kind == ArgumentInfo::Kind::value && !parameter->name.empty() &&
         std::ranges::count(parameters_, parameter->name, &ArgumentInfo::name) > 1;
}

std::vector<std::optional<std::string>> KernelArguments::in_order(std::span<const std::string> words) const {
  std::vector<std::optional<std::string>> named(parameters_.size());
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    const auto [name, value] = split_prefix(word, '=');
    if (const auto position = position_of(name)) {
      if (named[*position]) throw Error(fmt::format("argument '{}' is given twice", name));
      named[*position] = value;
    } else if (std::error_code ignored; is_identifier(name) && !std::filesystem::exists(word, ignored)) {
      throw Error(fmt::format("there is no argument '{}' in {}", name, signature_of(kernel_)));
    } else {
      unnamed.push_back(word);
    }
  }
  const bool omits_padding = words.size() != parameters_.size();
  std::vector<size_t> open;
  size_t padding = 0;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (named[i]) continue;
    if (omits_padding && is_padding(parameters_[i])) {
      ++padding;
    } else {
      open.push_back(i);
    }
  }
  if (unnamed.size() != open.size()) {
    const size_t needed = parameters_.size() - padding;
    throw Error(fmt::format("{} takes {} argument{}{}, but was given {}", signature_of(kernel_), needed,
                            needed == 1 ? "" : "s", padding != 0 ? " besides its padding" : "", words.size()));
  }
  for (size_t i = 0; i < open.size(); ++i) named[open[i]] = unnamed[i];
  return named;
}

void KernelArguments::add(const Device& device, const ArgumentInfo& parameter, std::string_view text) {
  std::optional<DeviceArray>& array = arrays_.emplace_back();
  const auto [prefix, rest] = split_prefix(text, ':');
  if (names_npy_file(text)) {
    array = DeviceArray::load(device, text);
  } else if (prefix == "zeros") {
    array = DeviceArray::zeros(device, parse_layout(rest));
  } else if (text == "null") {
    if (parameter.kind == ArgumentInfo::Kind::dynamic_lds) throw Error("give dynamic LDS as lds:BYTES");
    if (parameter.kind == ArgumentInfo::Kind::value &&
        (parameter.size != 8 || parse_scalar_type(parameter.type_name))) {
      throw Error("it is no pointer, so it cannot be null");
    }
    values_.emplace_back(uint64_t{0});
  } else if (prefix == "lds") {
    values_.emplace_back(Lds{static_cast<uint32_t>(parse_whole(rest, 0, largest_lds_bytes))});
  } else if (text.find(',') != std::string_view::npos) {
    values_.emplace_back(parse_members(parameter, text));
  } else if (const auto type = parse_scalar_type(prefix)) {
    values_.emplace_back(parse_scalar(rest, *type));
  } else if (parameter.kind == ArgumentInfo::Kind::buffer) {
    throw Error(fmt::format("'{}' is no buffer; give PATH.npy, zeros:TYPE:SHAPE as in zeros:f32:256, or null", text));
  } else if (!prefix.empty()) {
    throw Error(fmt::format("'{}' is no type; they are i8 to i64, u8 to u64, f16, f32 and f64", prefix));
  } else {
    values_.emplace_back(parse_bare_number(parameter, text));
  }
  if (array) values_.emplace_back(array->buffer);
}

}  // namespace gcnkit::cli
