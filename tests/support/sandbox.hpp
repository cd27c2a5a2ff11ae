// A folder that a test fills with files and runs the real programs in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gcnkit::test {

/// Open MPI 4 or 5, on this machine alone and without ssh.
inline constexpr std::string_view local_mpirun =
    "mpirun --allow-run-as-root --oversubscribe --mca plm_rsh_agent false --mca pml ob1 --mca btl self,vader";

struct Outcome {
  int status = 0;  ///< as a shell has it: 128 + N for a death by signal N
  std::string out;
  std::string err;
};

class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  /// Runs a line of bash in the folder, with the built programs on the path. A hang ends with status 137.
  Outcome run(const std::string& command) const;
  /// The same, for a command that has to succeed. Returns its standard output.
  std::string output_of(const std::string& command) const;
  /// The same, for a command that has to fail with a message.
  void expect_failure(const std::string& command, int status, const std::string& message) const;
  bool has_mpi() const { return run("command -v mpirun && test -e \"$0/../lib/libgcnkit_mpi.so\"").status == 0; }

  std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  void write(std::string_view name, std::string_view contents) const;
  std::string read(std::string_view name) const;
  /// The last `count` values of a .npy file of fp32.
  std::vector<float> cells_in(std::string_view name, size_t count) const;
  /// The folder's files, hidden ones too, in order.
  std::vector<std::string> files() const;

 private:
  std::filesystem::path folder_;
};

/// A .npy file, made without the library under test. `shape` is a Python tuple.
std::string npy_file(std::string_view descr, std::string_view shape, std::string_view data, bool fortran_order = false,
                     int version = 1);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace gcnkit::test
