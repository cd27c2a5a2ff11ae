// The simulated driver's decoders of PM4 and SDMA packets. The first byte picks the chip and the engine. The rest lies
// at address 0, in the only page, so that packets can reach each other and themselves.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include <gcnkit/error.hpp>

#include "emulator/driver/engines.hpp"
#include "emulator/driver/pm4.hpp"

namespace {

using namespace gcnkit;

struct Card {
  explicit Card(const char* processor) : model({.target = Target::parse(processor), .threads = 1}) {}

  sim::Model model;
  sim::Machine machine{model};
};

enum Engine : uint8_t { copy_engine, compute_ring, graphics_ring, user_queue, engine_count };

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  static std::array cards{Card("gfx600"), Card("gfx701"), Card("gfx803"),
                          Card("gfx900"), Card("gfx90a"), Card("gfx942")};
  alignas(sim::page_size) static std::array<std::byte, sim::page_size> page;
  if (size == 0 || size > page.size()) return 0;
  page = {};
  std::memcpy(page.data(), data + 1, size - 1);
  sim::PageTable memory;
  memory.map({.address = 0, .size = page.size(), .host = page.data(), .writable = true});

  const unsigned engine = data[0] % engine_count;
  detail::Stop stop;
  stop.start(Seconds(1e-3));
  // With no compute unit, a dispatch is decoded but its kernel is not compiled.
  const sim::Work work{.gpu = cards[data[0] / engine_count % cards.size()].machine.gpus.front(),
                       .memory = memory,
                       .stop = stop,
                       .compute_units = 0,
                       .in_user_queue = engine == user_queue,
                       .on_graphics_ring = engine == graphics_ring};
  auto words = memory.array<const uint32_t>(0, (size - 1) / sizeof(uint32_t));
  if (engine == copy_engine) {
    while (!words.empty()) words = words.subspan(sim::run_sdma_packet(work, words));
  } else {
    sim::Pm4Processor(work).run(words);
  }
  return 0;
} catch (const gcnkit::Error&) {
  return 0;
}
