#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

namespace gcnkit {

/// The whole of a file or pipe of up to 512 MiB. "-" is standard input. Throws Error.
std::vector<std::byte> read_file(const std::filesystem::path& path);

/// Writes the parts, one after another. A regular file is replaced whole or left as it was; a pipe or a device is
/// written in place. "-" is standard output. Throws Error.
void write_file(const std::filesystem::path& path, std::span<const std::span<const std::byte>> parts);
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// A file that is written bit by bit. It takes the place of the old one at commit(), or never.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws the Error that opening the file for writing would, so that long work need not come first.
void check_writable(const std::filesystem::path& path);

}  // namespace gcnkit
