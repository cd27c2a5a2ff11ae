// The table of the timing model. Each number has its source after it:
//
//   B  read from the curves of RRZE-HPC/gpu-benches: gpu-latency, gpu-cache, gpu-l2-cache, gpu-l2-stream,
//      gpu-stream and gpu-small-kernels, on an MI100, an MI210, an MI300X and an MI300A
//   F  fitted to the MI300A's times in sarchlab/mgpusim, on the half of its benchmarks that docs/model.md
//      names
//   U  what that project's simulator has, for an MI300X's times of loops of single instructions and of LDS reads
//   C  CLRX's GcnTimings.md, which was measured on gfx6 to gfx8
//   M  AMD's ISA manuals, or its matrix instruction calculator
//   S  the card's nominal specification, not checked against a measurement
//   ?  a guess. Most copy the nearest chip that has a source.
#include "emulator/model/chips.hpp"

#include <algorithm>
#include <array>

#include "asm/support/assert.hpp"

namespace gcnkit::timing {
namespace {

enum DesignName : uint8_t { gcn, cdna1, cdna2, cdna3, cdna4, design_count };

struct Parameter {
  double Design::* member;
  std::array<double, design_count> values;
};

// clang-format off
constexpr Parameter parameters[] = {
    //                                 gcn     cdna1   cdna2   cdna3   cdna4       the sources, in that order
    {&Design::lds_latency,           {64,     64,     56,     48,     48}},     // ? ? ? U ?
    {&Design::scalar_latency,        {44,     44,     44,     44,     44}},     // ? ? ? ? ?
    {&Design::l1_latency,            {132,    132,    128,    120,    120}},    // ? B B B ?
    {&Design::l2_latency,            {264,    264,    250,    212,    212}},    // ? B B B ?
    {&Design::last_cache_latency,    {0,      0,      0,      452,    452}},    //       B ?
    {&Design::memory_latency,        {540,    540,    585,    750,    750}},    // ? B B B ?
    {&Design::store_latency,         {400,    400,    400,    260,    260}},    // ? B B B ?
    {&Design::page_walk_latency,     {100,    100,    105,    105,    105}},    // ? B B B ?
    {&Design::tlb_reach_mib,         {64,     64,     64,     64,     64}},     // ? B B B ?
    {&Design::queueing,              {0.1,    0.1,    0.1,    0.1,    0.1}},    // ? B B B ?
    {&Design::l1_kib,                {16,     16,     16,     32,     32}},     // S B B B S
    {&Design::scalar_cache_kib,      {16,     16,     16,     16,     16}},     // S S S S S
    {&Design::instruction_cache_kib, {32,     32,     32,     64,     64}},     // S S S S S
    {&Design::l1_bytes,              {64,     52,     59,     61,     61}},     // C B B B ?
    {&Design::l1_fill_bytes,         {64,     64,     64,     64,     64}},     // S S S S S
    {&Design::last_cache_mib,        {0,      0,      0,      256,    256}},    //       B S
    {&Design::fabric_bytes,          {0,      0,      0,      340,    450}},    //       B ?
    {&Design::fabric_write_cost,     {1,      1,      1,      1.1,    1.1}},    //       B ?
    {&Design::lds_queue,             {64,     64,     64,     64,     64}},     // ? ? ? ? ?
    {&Design::l1_queue,              {128,    128,    128,    128,    128}},    // ? ? ? ? ?
    {&Design::atomic_hold,           {4,      4,      4,      24,     24}},     // ? ? ? ? ?
    {&Design::atomic_lane_hold,      {1,      1,      1,      1,      1}},      // ? ? ? ? ?
    {&Design::barrier_latency,       {16,     16,     16,     16,     16}},     // ? ? ? ? ?
    {&Design::gws_latency,           {300,    300,    300,    300,    300}},    // ? ? ? ? ?
    {&Design::gws_interval,          {2,      2,      2,      2,      2}},      // ? ? ? ? ?
    {&Design::group_interval,        {4,      4,      4,      6.1,    6.1}},    // ? ? ? F ?
    {&Design::wave_interval,         {1,      0.63,   0.53,   1.08,   1.08}},   // ? B B B ?
    {&Design::group_start,           {200,    200,    200,    120,    120}},    // ? B B B ?
    {&Design::outside_l1,            {78,     78,     78,     78,     78}},     // ? ? ? F ?
    {&Design::launch_alone_us,       {5,      4.5,    4.2,    4.2,    4.2}},    // ? ? ? F ?
    {&Design::launch_queued_us,      {2.5,    2,      1.4,    1.55,   1.55}},   // ? ? B F ?
    {&Design::real_time_mhz,         {25,     25,     25,     100,    100}},    // ? M M M M
    {&Design::taken_branch,          {20,     20,     20,     20,     20}},     // C ? ? U ?
    {&Design::fetch_interval,        {0,      0,      0,      16,     16}},     // C ? ? U ?
    {&Design::vector_to_scalar,      {16,     16,     16,     16,     16}},     // C ? ? ? ?
    {&Design::flag_to_branch,        {4,      4,      4,      4,      4}},      // C ? ? U ?
    {&Design::matrix_to_vector,      {0,      8,      4,      4,      4}},      //   M M M ?
    {&Design::f32_matrix_blocks,     {0,      0,      0,      1,      1}},      //   M M M ?
};

constexpr auto designs = [] {
  static_assert(std::size(parameters) == sizeof(Design) / sizeof(double), "a parameter has no row");
  std::array<Design, design_count> all{};
  for (const Parameter& row : parameters) {
    for (unsigned i = 0; i < design_count; ++i) all[i].*row.member = row.values[i];
  }
  return all;
}();

using enum Card::Doubles;

// Up to gfx906 the clock, the rate of doubles and the size of the L2 are S. The L2's bandwidth is a guess of 64 bytes a
// cycle for each channel, and memory's a guess of 80% of the nominal figure. An APU has its usual memory. A quick
// v_fma_f32 is C up to gfx8, and as in LLVM from gfx9.
constexpr Card cards[] = {
    //         card               MHz   doubles    quick FMA  L2 KiB, bytes  GB/s
    {"gfx600", "Radeon HD 7970",  925,  quarter,   true,      768,    768,   211,  &designs[gcn]},
    {"gfx601", "Radeon HD 7870",  1000, sixteenth, false,     512,    512,   123,  &designs[gcn]},
    {"gfx602", "Radeon R7 250",   1000, sixteenth, false,     256,    256,   59,   &designs[gcn]},
    {"gfx700", "A10-7850K",       720,  sixteenth, false,     512,    256,   27,   &designs[gcn]},
    {"gfx701", "FirePro W9100",   930,  half,      true,      1024,   1024,  256,  &designs[gcn]},
    {"gfx702", "Radeon R9 290X",  1000, eighth,    true,      1024,   1024,  256,  &designs[gcn]},
    {"gfx703", "Athlon 5350",     600,  sixteenth, false,     128,    128,   10,   &designs[gcn]},
    {"gfx704", "Radeon R7 260X",  1100, sixteenth, false,     256,    256,   83,   &designs[gcn]},
    {"gfx705", "Godavari APU",    720,  sixteenth, false,     128,    128,   10,   &designs[gcn]},
    {"gfx801", "FX-8800P",        800,  half,      true,      512,    256,   27,   &designs[gcn]},
    {"gfx802", "Radeon R9 380X",  970,  sixteenth, false,     512,    512,   146,  &designs[gcn]},
    {"gfx803", "Radeon R9 Nano",  1000, sixteenth, false,     2048,   1024,  410,  &designs[gcn]},
    {"gfx805", "FirePro W7100",   920,  sixteenth, false,     512,    512,   128,  &designs[gcn]},
    {"gfx810", "A9-9410",         800,  sixteenth, false,     128,    128,   14,   &designs[gcn]},
    {"gfx900", "MI25",            1500, sixteenth, true,      4096,   1024,  387,  &designs[gcn]},
    {"gfx902", "Ryzen 5 2400G",   1250, sixteenth, true,      1024,   256,   38,   &designs[gcn]},
    {"gfx904", "Radeon Pro Vega 20", 1283, sixteenth, true,   1024,   512,   152,  &designs[gcn]},
    {"gfx906", "MI60",            1800, half,      true,      4096,   1024,  819,  &designs[gcn]},
    {"gfx909", "Athlon 3000G",    1100, sixteenth, true,      128,    128,   34,   &designs[gcn]},
    {"gfx90c", "Ryzen 7 5700G",   2000, sixteenth, true,      1024,   256,   41,   &designs[gcn]},
    {"gfx908", "MI100",           1502, half,      true,      8192,   1800,  880,  &designs[cdna1]},  // B S S B B B
    {"gfx90a", "MI250X (one die)", 1700, full,     true,      8192,   2900,  1380, &designs[cdna2]},  // B S S B B B
    {"gfx942", "MI300X",          2100, full,      true,      4096,   1640,  510,  &designs[cdna3]},  // B S S B B B
    {"gfx950", "MI355X",          2400, full,      true,      4096,   1640,  820,  &designs[cdna4]},  // S S S S ? ?
};
// clang-format on

unsigned dies_for(const Processor& processor, unsigned compute_units) {
  const unsigned on_a_die = processor.compute_units / processor.dies;
  return std::min((compute_units + on_a_die - 1) / on_a_die, processor.dies);
}

}  // namespace

const Card& card_of(const Processor& processor) {
  const Card* card = std::ranges::find(cards, processor.name, &Card::processor);
  GCNKIT_ASSERT(card != std::end(cards));
  return *card;
}

Chip::Chip(const Processor& processor, unsigned compute_units)
    : processor(processor),
      card(card_of(processor)),
      design(*card.design),
      compute_units(compute_units != 0 ? compute_units : processor.compute_units),
      dies(dies_for(processor, this->compute_units)) {}

}  // namespace gcnkit::timing
