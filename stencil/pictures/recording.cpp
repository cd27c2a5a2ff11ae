#include <gcnkit/recording.hpp>

#include <strings.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

#include "stencil/pictures/field_file.hpp"
#include "stencil/solver/batches.hpp"

namespace gcnkit::stencil {
namespace {

constexpr uint64_t most_frames = 200;

class NpyFile final : public detail::FieldFile {
 public:
  NpyFile(std::filesystem::path path, Array field) : path_(std::move(path)), field_(std::move(field)) {}

  void finish(const std::function<void()>& on_part) override {
    file_.emplace(path_, ArrayLayout{ScalarType::f32, field_.shape});
    detail::in_batches(count_cells(field_.shape), [&](uint64_t first, std::span<float> batch) {
      on_part();
      field_.read(first, batch);
      file_->write(std::as_bytes(batch));
    });
  }
  void commit() override { file_.value().commit(); }

 private:
  std::filesystem::path path_;
  Array field_;
  std::optional<NpyWriter> file_;
};

}  // namespace

Recording::Format Recording::format_of(const std::filesystem::path& path) {
  const auto is = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  if (is(".png")) return Format::png;
  if (is(".gif")) return Format::gif;
  std::error_code ignored;
  if (is(".npy") || path == "-" || path == "/dev/stdout" || std::filesystem::is_other(path, ignored)) {
    return Format::npy;
  }
  throw Error(fmt::format("'{}' must end in .npy, .png or .gif", path.string()));
}

Recording::Recording(const std::filesystem::path& path, const Array& field, const Look& look)
    : path_(path), format_(format_of(path)) {
  check_writable(path);
  switch (format_) {
    case Format::npy: file_ = std::make_unique<NpyFile>(path, field); break;
    case Format::png: file_ = detail::open_png(path, field, look); break;
    case Format::gif: file_ = detail::open_gif(path, field, look); break;
  }
}

Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

void Recording::add_frame() { file_->add_frame(); }

void Recording::finish(const std::function<void()>& on_part) {
  file_->finish(on_part ? on_part : [] {});
}

void Recording::commit() { file_->commit(); }

Seconds simulate(const Solver& solver, uint64_t steps, std::span<Recording> recordings,
                 const Solver::Progress& on_progress) {
  const bool animates = std::ranges::any_of(recordings, &Recording::is_animation);
  const uint64_t steps_a_frame = animates ? (steps - 1) / most_frames + 1 : steps;
  uint64_t done = 0;
  Solver::Progress report = [&](uint64_t more) {
    if (on_progress) on_progress(done + more);
  };
  Seconds time{};
  while (done < steps) {
    for (Recording& recording : recordings) recording.add_frame();
    const uint64_t more = std::min(steps_a_frame, steps - done);
    time += solver.advance(more, report);
    done += more;
    report(0);
  }
  for (Recording& recording : recordings) recording.finish([&] { report(0); });
  for (Recording& recording : recordings) recording.commit();
  return time;
}

}  // namespace gcnkit::stencil
