// Saves a field as an array, a picture or an animation.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include <gcnkit/stencil.hpp>

namespace gcnkit::stencil {

namespace detail {
class FieldFile;
}

/// How a picture is painted.
struct Look {
  /// Crests are orange and troughs blue. Otherwise that holds only for a field with both signs, and any other runs from
  /// black at its least value to white heat at its greatest.
  bool as_waves = false;
  /// Velocities of the field's shape. The ground is lighter where they are below `fastest`.
  std::optional<Array> medium{};
  float fastest = 0;
  /// A picture of three axes shows the section at this index of the second. The default is the middle.
  std::optional<uint64_t> section{};
};

/// A file that appears at commit(), or never. Each function throws Error.
class Recording {
 public:
  enum class Format : uint8_t { npy, png, gif };

  /// Goes by the extension. A pipe or a device without one is given an array.
  static Format format_of(const std::filesystem::path& path);

  Recording(const std::filesystem::path& path, const Array& field, const Look& look = {});
  Recording(Recording&&) noexcept;
  Recording& operator=(Recording&&) noexcept;
  ~Recording();

  const std::filesystem::path& path() const { return path_; }
  bool is_animation() const { return format_ == Format::gif; }

  /// Adds the field, as it is now, to an animation.
  void add_frame();
  /// Writes the field as it is now, which is an animation's last frame. `on_part` is called often, and may throw.
  void finish(const std::function<void()>& on_part = {});
  void commit();

 private:
  std::filesystem::path path_;
  Format format_;
  std::unique_ptr<detail::FieldFile> file_;
};

/// Takes the steps, with up to 200 stops if there is an animation, and then finishes and commits the recordings. None
/// is committed unless all were written. `on_progress` is called while they are written too. Returns what
/// Solver::advance does.
Seconds simulate(const Solver& solver, uint64_t steps, std::span<Recording> recordings,
                 const Solver::Progress& on_progress = {});

}  // namespace gcnkit::stencil
