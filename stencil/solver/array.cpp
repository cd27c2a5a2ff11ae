#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>
#include <gcnkit/stencil.hpp>

namespace gcnkit::stencil {

uint64_t count_cells(const Shape& shape) {
  uint64_t count = 1;
  for (const uint64_t length : shape) {
    if (__builtin_mul_overflow(count, length, &count) || count > max_cells) {
      throw Error(ErrorCode::limit,
                  fmt::format("a field of shape {} has more than {} cells", to_string(shape), max_cells));
    }
  }
  return count;
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

Array Array::view(Shape shape, std::span<const float> cells) {
  if (count_cells(shape) != cells.size()) {
    throw Error(fmt::format("an array of shape {} cannot have {} cells", to_string(shape), cells.size()));
  }
  return {std::move(shape), [cells](uint64_t first, std::span<float> run) {
            std::ranges::copy(cells.subspan(first, run.size()), run.begin());
          }};
}

Array Array::filled(Shape shape, float value) {
  return {std::move(shape), [value](uint64_t, std::span<float> run) { std::ranges::fill(run, value); }};
}

Array Array::load(const std::filesystem::path& path) {
  const auto file = std::make_shared<NpyReader>(path);
  return {file->layout().shape, [file](uint64_t first, std::span<float> run) { file->read_floats(first, run); }};
}

Array Array::from_rows(Shape shape, std::function<void(uint64_t, std::span<float>)> fill_row) {
  const uint64_t width = shape.empty() ? 1 : shape.back();
  // A row that is read in parts is kept, since it may be far longer than they are.
  auto read = [width, fill_row = std::move(fill_row), kept = std::vector<float>(), kept_row = UINT64_MAX](
                  uint64_t first, std::span<float> run) mutable {
    while (!run.empty()) {
      const uint64_t row = first / width, column = first % width;
      const size_t count = std::min<uint64_t>(run.size(), width - column);
      if (count == width) {
        fill_row(row, run.first(count));
      } else {
        kept.resize(width);
        if (std::exchange(kept_row, row) != row) fill_row(row, kept);
        std::copy_n(&kept[column], count, run.begin());
      }
      first += count;
      run = run.subspan(count);
    }
  };
  return {std::move(shape), std::move(read)};
}

std::vector<float> Array::values() const {
  std::vector<float> cells(count_cells(shape));
  read(0, cells);
  return cells;
}

}  // namespace gcnkit::stencil
