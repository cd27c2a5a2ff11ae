// Checks a launch's arguments against the kernel's metadata, and lays them out in the kernarg segment.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/support/bytes.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::detail {
namespace {

constexpr uint32_t default_lds_alignment = 16;
constexpr uint32_t max_kernarg_bytes = 1 << 19;

template <class T>
T read_as(std::span<const std::byte> bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

/// A long double holds every 64-bit integer exactly.
long double number_in(const Argument::Value& value) {
  if (value.type == ScalarType::f32) return read_as<float>(value.bytes);
  if (value.type == ScalarType::f64) return read_as<double>(value.bytes);
  const auto bits = read_as<uint64_t>(value.bytes);
  if (!is_signed_integer(*value.type)) return bits;
  const unsigned spare = 64 - 8 * size_of(*value.type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

bool fits(long double number, ScalarType type) {
  if (type == ScalarType::f64) return true;
  if (type == ScalarType::f32) return !std::isfinite(number) || std::abs(number) <= std::numeric_limits<float>::max();
  const long double range = std::ldexp(1.0L, static_cast<int>(8 * size_of(type)));
  return is_signed_integer(type) ? number >= -range / 2 && number < range / 2 : number >= 0 && number < range;
}

class Packer {
 public:
  explicit Packer(Launch& launch) : launch_(launch), lds_end_(launch.kernel->descriptor.group_segment_fixed_size) {}

  void pack(size_t position, const ArgumentInfo& parameter, const Argument& argument) {
    position_ = position;
    parameter_ = &parameter;
    std::visit([&](const auto& content) { pack(content); }, argument.content);
  }

  void pack_hidden(const ArgumentInfo& parameter) {
    parameter_ = &parameter;
    const std::string_view kind = parameter.value_kind;
    const unsigned axis = kind.ends_with("_y") ? 1 : kind.ends_with("_z") ? 2 : 0;
    // The block count leaves a partial workgroup out; the remainder is its size.
    if (kind.starts_with("hidden_block_count_")) put<uint64_t>(launch_.grid[axis] / launch_.group[axis]);
    if (kind.starts_with("hidden_group_size_")) put<uint64_t>(launch_.group[axis]);
    if (kind.starts_with("hidden_remainder_")) put<uint64_t>(launch_.grid[axis] % launch_.group[axis]);
    if (kind.starts_with("hidden_global_offset_")) put<uint64_t>(launch_.global_offset[axis]);
    if (kind == "hidden_grid_dims") put<uint64_t>(launch_.dimensions);
    if (kind == "hidden_dynamic_lds_size") {
      put<uint64_t>(lds_end_ - launch_.kernel->descriptor.group_segment_fixed_size);
    }
  }

  void reserve_lds(uint64_t bytes) { lds_end_ += bytes; }
  uint32_t lds_bytes() const { return std::min<uint64_t>(lds_end_, UINT32_MAX); }

 private:
  using Kind = ArgumentInfo::Kind;

  void pack(const RawBuffer& buffer) {
    if (parameter_->kind != Kind::buffer) refuse("a buffer");
    const auto declared = declared_type(*parameter_);
    const auto given = buffer.element_type();
    // A buffer of bytes goes anywhere, and a vector may be packed into any wider element.
    if (declared && !declared->is_vector && given && size_of(*given) > 1 && !declared->admits(*given)) {
      refuse(fmt::format("a buffer of {}", name_of(*given)));
    }
    put(buffer.address());
  }

  void pack(Lds lds) {
    if (parameter_->kind != Kind::dynamic_lds) refuse("dynamic LDS");
    lds_end_ = align_up(lds_end_, parameter_->pointee_align != 0 ? parameter_->pointee_align : default_lds_alignment);
    put(lds_end_);
    reserve_lds(lds.bytes);
  }

  void pack(const Argument::Value& value) {
    const std::string given = value.type ? fmt::format("a value of type {}", name_of(*value.type))
                                         : fmt::format("a value of {} bytes", value.bytes.size());
    if (parameter_->kind == Kind::buffer && value.type == ScalarType::u64) {
      launch_.buffers_repeat |= read_as<uint64_t>(value.bytes) != 0;  // an address may point anywhere
    } else if (parameter_->kind != Kind::value) {
      refuse(given);
    } else if (const auto declared = declared_type(*parameter_);
               declared && value.type && declared->element != value.type) {
      const bool half = declared->element == ScalarType::f16 || value.type == ScalarType::f16;
      if (half || (is_float(*value.type) && !is_float(declared->element))) refuse(given);
      return convert(number_in(value), declared->element);
    }
    if (value.bytes.size() != parameter_->size) refuse(given);
    put_bytes(value.bytes);
  }

  void convert(long double number, ScalarType type) {
    if (!fits(number, type)) refuse(fmt::format("{:.20g}, which is out of range", number));
    if (type == ScalarType::f32) return put(static_cast<float>(number));
    if (type == ScalarType::f64) return put(static_cast<double>(number));
    put(number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number)) : static_cast<uint64_t>(number));
  }

  std::string expectation() const {
    const auto type = declared_type(*parameter_);
    switch (parameter_->kind) {
      case Kind::buffer: return type ? fmt::format("a buffer of {}", name_of(type->element)) : "a buffer";
      case Kind::dynamic_lds: return "dynamic LDS";
      case Kind::value:
        return type ? fmt::format("a value of type {}", name_of(type->element))
                    : fmt::format("a value of {} bytes", parameter_->size);
      default: return fmt::format("of kind '{}', which gcnkit does not support", parameter_->value_kind);
    }
  }

  [[noreturn]] void refuse(std::string_view given) const {
    const std::string name = parameter_->name.empty() ? "" : fmt::format(" ('{}')", parameter_->name);
    throw Error(fmt::format("argument {}{} of kernel '{}' must be {}, but was given {}", position_, name,
                            launch_.kernel->name, expectation(), given));
  }

  template <class T>
  void put(T value) {
    put_bytes(std::as_bytes(std::span(&value, 1)));
  }

  void put_bytes(std::span<const std::byte> bytes) {
    std::memcpy(&launch_.kernarg[parameter_->offset], bytes.data(), std::min<size_t>(bytes.size(), parameter_->size));
  }

  Launch& launch_;
  uint64_t lds_end_;
  size_t position_ = 0;
  const ArgumentInfo* parameter_ = nullptr;
};

bool is_hidden(const ArgumentInfo& parameter) { return parameter.kind == ArgumentInfo::Kind::hidden; }

void check_count(const KernelInfo& kernel, size_t given) {
  const size_t expected = kernel.arguments.size() - std::ranges::count_if(kernel.arguments, is_hidden);
  if (given == expected) return;
  std::vector<std::string_view> names;
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (!is_hidden(parameter) && !parameter.name.empty()) names.push_back(parameter.name);
  }
  throw Error(fmt::format("kernel '{}' takes {} argument{}{}, but was given {}", kernel.name, expected,
                          expected == 1 ? "" : "s", names.empty() ? "" : fmt::format(" ({})", fmt::join(names, ", ")),
                          given));
}

bool overlap(const ArgumentInfo& a, const ArgumentInfo& b) {
  return a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

/// The arguments that a kernel is given, each at its offset or else where a C struct would hold it.
std::vector<ArgumentInfo> infer_parameters(const KernelInfo& kernel, std::span<const Argument> arguments) {
  std::vector<ArgumentInfo> parameters;
  uint32_t end = 0;
  for (const Argument& argument : arguments) {
    ArgumentInfo parameter{.kind = ArgumentInfo::Kind::buffer, .size = 8};
    if (std::holds_alternative<Lds>(argument.content)) parameter = {.kind = ArgumentInfo::Kind::dynamic_lds, .size = 4};
    if (const auto* value = std::get_if<Argument::Value>(&argument.content)) {
      parameter = {.size = static_cast<uint32_t>(value->bytes.size())};
    }
    parameter.offset = argument.offset.value_or(align_up(end, std::gcd(parameter.size, 8U)));
    if (uint64_t{parameter.offset} + parameter.size > max_kernarg_bytes) {
      throw Error(ErrorCode::limit, fmt::format("argument {} of kernel '{}' ends past the limit of {} bytes",
                                                parameters.size(), kernel.name, max_kernarg_bytes));
    }
    const auto other =
        std::ranges::find_if(parameters, [&](const ArgumentInfo& each) { return overlap(each, parameter); });
    if (other != parameters.end()) {
      throw Error(fmt::format("the arguments of kernel '{}' at bytes {} and {} overlap", kernel.name, other->offset,
                              parameter.offset));
    }
    end = parameter.offset + parameter.size;
    parameters.push_back(parameter);
  }
  return parameters;
}

/// What a kernel is taken to declare if it has no metadata, or if the arguments have offsets. The hidden arguments
/// stay where nothing else is put.
KernelInfo with_inferred_parameters(Launch& launch, std::span<const Argument> arguments, bool has_offsets) {
  KernelInfo kernel = *launch.kernel;
  kernel.arguments = infer_parameters(kernel, arguments);
  uint32_t end = 0;
  for (const ArgumentInfo& each : kernel.arguments) end = std::max(end, each.offset + each.size);
  if (!has_offsets && kernel.kernarg_size != 0 && end > kernel.kernarg_size) {
    throw Error(fmt::format("kernel '{}' takes {} bytes of arguments, but was given {}", kernel.name,
                            kernel.kernarg_size, end));
  }
  kernel.kernarg_size = std::max(kernel.kernarg_size, end);
  for (const ArgumentInfo& declared : launch.kernel->arguments) {
    const auto given =
        std::ranges::find_if(kernel.arguments, [&](const ArgumentInfo& each) { return overlap(each, declared); });
    if (given == kernel.arguments.end()) {
      if (is_hidden(declared)) kernel.arguments.push_back(declared);
    } else if (declared.kind == ArgumentInfo::Kind::buffer) {  // compiled code may take it for the start of a buffer
      launch.buffers_repeat |= given->kind != declared.kind || given->offset != declared.offset;
    }
  }
  return kernel;
}

}  // namespace

void pack_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes) {
  const bool has_offsets = std::ranges::any_of(arguments, [](const Argument& each) { return each.offset.has_value(); });
  if (launch.kernel->catalyst) {
    if (!has_offsets) return pack_catalyst_arguments(launch, arguments, extra_lds_bytes);
    throw Error(
        fmt::format("kernel '{}' follows the Catalyst ABI, whose arguments have no offsets", launch.kernel->name));
  }
  std::optional<KernelInfo> inferred;
  if (has_offsets || !launch.kernel->declares_arguments) {
    inferred = with_inferred_parameters(launch, arguments, has_offsets);
  }
  const KernelInfo& kernel = inferred ? *inferred : *launch.kernel;
  check_count(kernel, arguments.size());
  if (kernel.kernarg_size > max_kernarg_bytes) {
    throw Error(ErrorCode::limit, fmt::format("kernel '{}' declares {} bytes of arguments, and the limit is {}",
                                              kernel.name, kernel.kernarg_size, max_kernarg_bytes));
  }
  launch.kernarg.assign(kernarg_segment_size(kernel), std::byte{});
  Packer packer(launch);
  packer.reserve_lds(extra_lds_bytes);
  size_t position = 0;
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (is_hidden(parameter)) continue;
    packer.pack(position, parameter, arguments[position]);
    ++position;
  }
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (is_hidden(parameter)) packer.pack_hidden(parameter);
  }
  launch.lds_bytes = packer.lds_bytes();
}

}  // namespace gcnkit::detail
