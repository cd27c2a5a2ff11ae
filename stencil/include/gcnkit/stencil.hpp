// Iterative stencils. A formula becomes a persistent GCN kernel, which takes all the steps in one launch:
//
//     const Formula heat("u = u + rate * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)");
//     Solver solver(Device::open(), {heat, {{"u", Array::view({480, 640}, cells)}, {"rate", 0.2F}}});
//     solver.advance(1000);
//     const std::vector<float> result = solver.field("u").values();
//
// docs/stencils.md describes the language.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <gcnkit/device.hpp>
#include <gcnkit/ranks.hpp>

namespace gcnkit::stencil {

namespace detail {
struct Access;
struct ParsedFormula;
class Slab;
}  // namespace detail

/// The lengths of 1 to 3 axes, in NumPy's order.
using Shape = std::vector<uint64_t>;

inline constexpr uint64_t max_cells = uint64_t{1} << 40;

/// Throws Error if there are more than max_cells.
uint64_t count_cells(const Shape& shape);
/// As NumPy prints it: "(480, 640)".
std::string to_string(const Shape& shape);

/// An array that is given a part at a time, so that only the device holds it whole.
struct Array {
  /// Fills `cells` with a run of the array, which starts at cell `first` in C order.
  using Reader = std::function<void(uint64_t first, std::span<float> cells)>;

  /// The cells are not copied, so they must outlive the array's use.
  static Array view(Shape shape, std::span<const float> cells);
  static Array filled(Shape shape, float value);
  /// A .npy file of any real type. Throws Error.
  static Array load(const std::filesystem::path& path);
  /// `fill_row` is given whole runs of the last axis, which are numbered in C order.
  static Array from_rows(Shape shape, std::function<void(uint64_t row, std::span<float> cells)> fill_row);

  std::vector<float> values() const;

  Shape shape;
  Reader read;
};

/// A constant that varies along one axis alone. It costs no memory traffic, and is read only at the cell itself.
struct Profile {
  unsigned axis = 0;
  std::vector<float> values;
};

/// What a name in a formula stands for. A number for a field that changes is the value that all its cells start with.
using Value = std::variant<float, Array, Profile>;

/// A parsed formula. Copies share it.
class Formula {
 public:
  /// `name` stands for the text in messages. Throws SourceError, with a line, a column and a caret.
  explicit Formula(std::string_view text, std::string_view name = "<formula>");
  /// "-" is standard input. Throws Error if the file cannot be read, and SourceError.
  static Formula load(const std::filesystem::path& path);

  /// The names that are assigned, and the others that need a value, in the order in which they appear.
  std::vector<std::string> fields() const;
  std::vector<std::string> constants() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<const detail::ParsedFormula> parsed_;
};

enum class Boundary : uint8_t {
  fixed,     ///< Cells nearer to an edge than the longest offset along that axis keep their values.
  zero,      ///< All cells are updated, and what lies outside is 0.
  periodic,  ///< Each axis wraps.
};

/// Throws Error, which lists the names.
Boundary parse_boundary(std::string_view name);

/// One cell of a field that changes.
struct Point {
  std::string field;
  std::vector<uint64_t> cell;
};

struct Problem {
  Formula formula;
  std::map<std::string, Value> arguments;
  Boundary boundary = Boundary::fixed;
  Shape shape{};  ///< needed only if no argument is an array

  /// At the end of each step, each source adds an amplitude to its cell. Then each receiver reads its own.
  std::vector<Point> sources{};
  std::vector<Point> receivers{};
  /// Each is called once for each step, in order from step 0, with a value for each of its points.
  std::function<void(uint64_t step, std::span<float> amplitudes)> excite{};
  std::function<void(uint64_t step, std::span<const float> values)> record{};
};

/// None of these changes the bits of the result.
struct SolverOptions {
  /// One of schedule_names(). The default is the fastest for the formula, the shape and the device.
  std::string schedule{};
  /// An edited copy of what emit() gives for the same problem and device, to run in its place.
  std::filesystem::path kernel{};
  /// The processes that share the fields, if there are several. Each holds a slab of the first axis.
  std::shared_ptr<Ranks> ranks{};
  /// The rows of its neighbours that a rank holds too. They last for that many steps, over the longest offset.
  std::optional<uint64_t> halo{};
};

std::vector<std::string> schedule_names();

/// The short-form assembly that a Solver runs on such a device. It reads no array. Throws as Solver's constructor does.
std::string emit(const DeviceInfo& device, const Problem& problem, const SolverOptions& options = {});

/// A problem on a device. Copies share it, and it serves one thread at a time.
class Solver {
 public:
  using Progress = std::function<void(uint64_t steps_done)>;

  /// Reads the arrays into the device. Throws Error, which names an argument that is missing, unused or misshapen, and
  /// SourceError for a fault in a macro.
  Solver(const Device& device, const Problem& problem, const SolverOptions& options = {});

  /// Takes the steps in one launch, unless the device has a time limit or a time slice. Returns the kernel's time, or
  /// with several ranks the host's, which includes their exchanges. `on_progress` is called about ten times a second;
  /// if it throws, the kernel is cancelled and the solver is of no further use.
  Seconds advance(uint64_t steps, const Progress& on_progress = {}) const;

  /// A field that changes. Each read of the array gives the cells as they are then.
  Array field(std::string_view name) const;
  /// Replaces a run of such a field's cells.
  void write(std::string_view name, uint64_t first, std::span<const float> cells) const;

  /// Every rank makes a solver of the same problem. Rank 0 uses its own as if it were alone. The others call this,
  /// which returns once that solver and its arrays are gone.
  void serve() const;

  const Shape& shape() const;
  /// The schedule, in a few words.
  std::string description() const;

 private:
  friend struct detail::Access;
  explicit Solver(std::shared_ptr<detail::Slab> slab) : slab_(std::move(slab)) {}

  std::shared_ptr<detail::Slab> slab_;
};

}  // namespace gcnkit::stencil
