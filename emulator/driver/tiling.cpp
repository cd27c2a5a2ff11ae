#include "emulator/driver/tiling.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

// The registers GB_ADDR_CONFIG, GB_TILE_MODE and GB_MACROTILE_MODE. Fiji stands for gfx8, and Vega 10 for gfx9.
constexpr uint32_t fiji_address_config = 0x22011003;
constexpr uint32_t vega_address_config = 0x2a114042;
constexpr uint32_t fiji_tile_modes[] = {
    0x00800450, 0x00800c50, 0x00801450, 0x00801c50, 0x00802c50, 0x00802c48, 0x00802c54, 0x00802954,
    0x00000444, 0x02000448, 0x02000450, 0x06000454, 0x06000154, 0x02400448, 0x02400450, 0x02400470,
    0x06400454, 0x06400154, 0x0040044c, 0x0100044c, 0x0100045c, 0x01000474, 0x01000464, 0x01000164,
    0x0040045c, 0x01000460, 0x01000478, 0x02c00448, 0x02c00450, 0x06c00454, 0x06c00154, 0x00000000};
constexpr uint32_t fiji_macro_tile_modes[] = {0x98, 0x98, 0x98, 0x98, 0x84, 0x80, 0x80, 0x00,
                                              0x9c, 0x98, 0x84, 0x80, 0x94, 0x90, 0x40, 0x00};

void give_table(std::span<const uint32_t> table, uint64_t address, uint32_t& count) {
  count = std::min<size_t>(count, table.size());
  std::ranges::copy(table.first(count), user_array<uint32_t>(address, count).begin());
}

}  // namespace

void describe_tiling(const Processor& processor, kfd_ioctl_get_tile_config_args& arguments) {
  arguments.num_banks = arguments.num_ranks = 0;
  if (processor.generation >= 9) {
    arguments.gb_addr_config = vega_address_config;
    arguments.num_tile_configs = arguments.num_macro_tile_configs = 0;
    return;
  }
  arguments.gb_addr_config = fiji_address_config;
  give_table(fiji_tile_modes, arguments.tile_config_ptr, arguments.num_tile_configs);
  give_table(fiji_macro_tile_modes, arguments.macro_tile_config_ptr, arguments.num_macro_tile_configs);
}

}  // namespace gcnkit::sim
