// Where the data of a store comes from. That tells an idiom from a race where several lanes or waves store to one
// word. The answers are worked out when they are first wanted, which for most stores is never.
#pragma once

#include <unordered_map>

#include "emulator/check/slice.hpp"

namespace gcnkit::checker {

class StoredValues {
 public:
  /// Who, having stored the same value in this launch, would also do so if the buffers held other data.
  enum class Uniformity : uint8_t { nobody, workgroup, grid };

  struct Sources {
    /// What the data is computed from, or chosen by as a maximum or a minimum is.
    Slice all;
    /// What goes through arithmetic on the way, so that storing twice is not the same as storing once.
    Slice accumulated;
    /// The data is made from that of several lanes, so the store may be one update for the whole wave.
    bool combines_lanes = false;
  };

  explicit StoredValues(const KernelCode& code) : code_(code) {}

  Uniformity uniformity_of(const CodeSite& store);
  const Sources& sources_of(const CodeSite& store);

 private:
  Uniformity find_uniformity(const CodeSite& store) const;
  Sources find_sources(const CodeSite& store) const;

  const KernelCode& code_;
  std::unordered_map<const CodeSite*, Uniformity> uniformities_;
  std::unordered_map<const CodeSite*, Sources> sources_;
};

}  // namespace gcnkit::checker
