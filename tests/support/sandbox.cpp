#include "tests/support/sandbox.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include <fmt/core.h>

namespace gcnkit::test {
namespace {

namespace fs = std::filesystem;

fs::path make_temporary_folder() {
  std::string name = fs::temp_directory_path() / "gcnkit-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  return name;
}

}  // namespace

// The parent folder holds what a command prints, so that the test's own folder shows only what the command made.
Sandbox::Sandbox() : folder_(make_temporary_folder() / "with späce") { fs::create_directory(folder_); }

Sandbox::~Sandbox() { fs::remove_all(folder_.parent_path()); }

Outcome Sandbox::run(const std::string& command) const {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const std::string script = "PATH=$0:$PATH; " + command;
  const char* words[] = {"timeout", "-sKILL", "40", "bash", "-c", script.c_str(), programs.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "../out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "../err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char**>(words), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read("../out"), read("../err")};
}

std::string Sandbox::output_of(const std::string& command) const {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
  return outcome.out;
}

void Sandbox::expect_failure(const std::string& command, int status, const std::string& message) const {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, status) << command << "\n" << outcome.err;
  EXPECT_THAT(outcome.err, testing::HasSubstr(message)) << command;
}

void Sandbox::write(std::string_view name, std::string_view contents) const { std::ofstream(path(name)) << contents; }

std::string Sandbox::read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(path(name)).rdbuf();
  return contents.str();
}

std::vector<float> Sandbox::cells_in(std::string_view name, size_t count) const {
  const std::string file = read(name);
  std::vector<float> cells(count);
  file.copy(reinterpret_cast<char*>(cells.data()), count * sizeof(float), file.size() - count * sizeof(float));
  return cells;
}

std::vector<std::string> Sandbox::files() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string npy_file(std::string_view descr, std::string_view shape, std::string_view data, bool fortran_order,
                     int version) {
  const size_t header_size = version == 1 ? 118 : 116;
  const std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", descr,
                                             fortran_order ? "True" : "False", shape);
  std::string file = "\x93NUMPY";
  file += {static_cast<char>(version), '\0', static_cast<char>(header_size)};
  file.append(version == 1 ? 1 : 3, '\0');
  return file + fmt::format("{:<{}}\n", dictionary, header_size - 1).append(data);
}

}  // namespace gcnkit::test
