#pragma once

#include <atomic>

#include "emulator/protocol/gws.hpp"

namespace gcnkit::emulation {

struct HostAtomics {
  template <class T>
  static T load(T& word) {
    return std::atomic_ref(word).load();
  }
  template <class T>
  static T fetch_add(T& word, T amount) {
    return std::atomic_ref(word).fetch_add(amount);
  }
  template <class T>
  static void add(T& word, T amount) {
    fetch_add(word, amount);
  }
  template <class T>
  static bool compare_swap(T& word, T expected, T wanted) {
    return std::atomic_ref(word).compare_exchange_strong(expected, wanted);
  }
  static void fence() {}  // the others are sequentially consistent
};

using HostGws = Gws<HostAtomics>;

/// For a resource that no wave is using.
inline void initialise(GwsResource& resource, uint32_t count) {
  resource = {};
  HostGws(resource).init(count);
}

}  // namespace gcnkit::emulation
