// The header of one of piglit's OpenCL program tests: a [config] section, and a [test] section for each launch.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::piglit {

/// An arg_in or an arg_out line.
struct Values {
  explicit Values(const std::string& line);

  /// The first way in which `actual` is not these values, within their tolerance.
  std::optional<std::string> difference_from(const std::vector<std::byte>& actual) const;

  unsigned position = 0;
  bool is_buffer = false;
  bool is_null = false;
  std::vector<std::byte> bytes;

 private:
  void read_type(std::string type);
  size_t offset_of(size_t index) const;
  void store(size_t index, const std::string& text);
  long double load(const std::vector<std::byte>& from, size_t index) const;
  long double allowance(long double expected) const;

  unsigned size_ = 4;  ///< of one component
  unsigned components_ = 1;
  size_t length_ = 1;
  bool is_real_ = false, is_signed_ = true;
  double tolerance_ = 0;
  bool in_ulps_ = false;
};

struct Section {
  std::string get(const std::string& key) const { return keys.contains(key) ? keys.at(key) : ""; }

  std::map<std::string, std::string> keys;
  std::vector<std::string> inputs, outputs;
};

struct Header {
  explicit Header(std::string_view text);

  Section config;
  std::vector<Section> tests;  ///< each with the configuration's keys as its defaults
};

}  // namespace gcnkit::piglit
