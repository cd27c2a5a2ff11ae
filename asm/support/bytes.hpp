#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace gcnkit {

template <std::integral Integer>
constexpr Integer align_up(Integer value, std::type_identity_t<Integer> alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

/// Whether `size` bytes from `start` lie within the first `room`.
constexpr bool lies_within(uint64_t start, uint64_t size, uint64_t room) {
  return start <= room && size <= room - start;
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Appends an integer's low bytes, least significant first.
inline void append(std::string& bytes, uint64_t value, unsigned size) {
  bytes.append(reinterpret_cast<const char*>(&value), size);
}

template <class Record>
void append_record(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

}  // namespace gcnkit
