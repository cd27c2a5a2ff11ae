// The registers that a wave starts with.
#include <array>

#include "asm/isa/allocation.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/lift.hpp"

namespace gcnkit::lifter {
namespace {

struct LocalIds {
  std::array<U32, 3> id;
  U32 items;  ///< in the workgroup
};

/// The last workgroup along an axis may be partial.
U32 group_extent(Primitives& device, const Shape& shape, unsigned axis) {
  const uint32_t whole = shape.group[axis];
  if (shape.whole_groups || whole == 1) return whole;
  return min(device.input(Input::grid_size, axis) - device.input(Input::group_id, axis) * whole, whole);
}

/// Work-items fill the waves along x first. Each id is written as a scalar plus a constant vector wherever the shape
/// allows it, which is the form in which contiguous addresses are recognised.
LocalIds local_ids(Primitives& device, const Shape& shape) {
  const std::array extent{group_extent(device, shape, 0), group_extent(device, shape, 1),
                          group_extent(device, shape, 2)};
  const U32 items = extent[0] * extent[1] * extent[2];
  const U32 wave = device.input(Input::wave_in_group);
  const U32 first = wave * wave_size;
  const U32 lane = device.lane_id();
  const Dim3 group = shape.group;
  if (group.y == 1 && group.z == 1) return {{first + lane, 0, 0}, items};

  const auto [x, row] = [&]() -> std::pair<U32, U32> {
    if (shape.whole_groups && wave_size % group.x == 0) {
      return {lane % group.x, wave * (wave_size / group.x) + lane / group.x};
    }
    if (shape.whole_groups && group.x % wave_size == 0) {
      return {wave % (group.x / wave_size) * wave_size + lane, wave / (group.x / wave_size)};
    }
    return {(first + lane) % extent[0], (first + lane) / extent[0]};
  }();
  if (group.z == 1) return {{x, row, 0}, items};
  return {{x, row % extent[1], row / extent[1]}, items};
}

void set_local_ids(WaveBuilder& wave, const std::array<U32, 3>& id) {
  const unsigned count = std::min<unsigned>(isa::rsrc2::enable_vgpr_workitem_id.get(wave.program.rsrc2) + 1, 3);
  if (!has(wave.processor, Feature::packed_local_ids)) {
    for (unsigned axis = 0; axis < count; ++axis) wave.write(WaveBuilder::vgpr(axis), id[axis], 0, Bit(true));
    return;
  }
  // Where LLVM knows that the shifts lose nothing, it folds the kernel's unpacking away.
  U32 packed = id[count - 1];
  for (unsigned axis = count - 1; axis-- > 0;) {
    packed = U32(Builder::current().CreateShl(packed.value, 10, "", /*HasNUW=*/true)) | id[axis];
  }
  wave.write(WaveBuilder::vgpr(0), packed, 0, Bit(true));
}

void set_scalars(WaveBuilder& wave, U32 items) {
  const uint32_t rsrc2 = wave.program.rsrc2;
  Primitives& device = wave.device;
  unsigned next = 0;
  const auto push = [&](U32 value) { wave.write(WaveBuilder::sgpr(next++), value); };
  while (next < isa::rsrc2::user_sgpr_count.get(rsrc2)) {
    push(next < isa::max_user_sgprs ? device.input(Input::user_sgpr, next) : 0);
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    if ((isa::rsrc2::enable_sgpr_workgroup_id.get(rsrc2) >> axis & 1) != 0) push(device.input(Input::group_id, axis));
  }
  if (isa::rsrc2::enable_sgpr_workgroup_info.get(rsrc2) != 0) {
    const U32 number = device.input(Input::wave_in_group);
    const U32 shown_number = has(wave.processor, Feature::wave_number_in_info) ? number : 0;
    // While ordered append is off, its field numbers the waves of a workgroup. Mesa's shaders rely on that.
    push(to<U32>(number == 0) << 31 | shown_number << 20 | number << 6 | (items + (wave_size - 1)) / wave_size);
  }
  if (!wave.has_scratch()) return;
  if (!has(wave.processor, Feature::architected_scratch)) return push(device.input(Input::scratch_offset));
  const U64 scratch = join(device.input(Input::scratch_address, 0), device.input(Input::scratch_address, 1));
  wave.write_pair(wave.flat_scratch_pair(), scratch + to<U64>(device.input(Input::scratch_offset)));
}

}  // namespace

Bit start_wave(WaveBuilder& wave, const Shape& shape) {
  const LocalIds ids = local_ids(wave.device, shape);
  const bool full = shape.whole_groups && shape.group.volume() % wave_size == 0;
  const U32 item = wave.device.input(Input::wave_in_group) * wave_size + wave.device.lane_id();
  wave.write_mask(WaveBuilder::exec_pair, full ? Bit(true) : item < ids.items);
  set_local_ids(wave, ids.id);
  set_scalars(wave, ids.items);
  return shape.whole_groups ? Bit(true) : wave.device.input(Input::wave_in_group) * wave_size < ids.items;
}

}  // namespace gcnkit::lifter
