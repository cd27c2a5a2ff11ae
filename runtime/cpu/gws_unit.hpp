#pragma once

#include <array>
#include <atomic>

#include "runtime/cpu/engine.hpp"
#include "runtime/emulation/gws.hpp"

namespace gcnkit::cpu {

struct HostAtomics {
  template <class T>
  static T load(T& word) {
    return std::atomic_ref(word).load();
  }
  template <class T>
  static T add(T& word, T amount) {
    return std::atomic_ref(word).fetch_add(amount);
  }
  template <class T>
  static bool compare_swap(T& word, T expected, T wanted) {
    return std::atomic_ref(word).compare_exchange_strong(expected, wanted);
  }
  static void fence() {}  // the others are sequentially consistent
};

class GwsUnit {
 public:
  emulation::Gws<HostAtomics> operator[](unsigned index) { return emulation::Gws<HostAtomics>(resources[index]); }

  std::array<emulation::GwsResource, gws_resource_count> resources{};
};

}  // namespace gcnkit::cpu
