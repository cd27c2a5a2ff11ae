// KFD's interface, with what Linux has added between 6.1, whose header Debian 12 has, and 6.12.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstddef>
#include <cstdint>

namespace gcnkit::sim {

/// What a minor version of the interface brought.
enum class KfdFeature : uint8_t { dma_buf_export = 12, queue_exceptions = 13, event_ages = 14, sdma_engine_ids = 17 };

inline constexpr unsigned kfd_export_dma_buf = 0x24;
inline constexpr unsigned kfd_runtime_enable = 0x25;
inline constexpr unsigned kfd_debug_trap = 0x26;

struct ExportDmaBufArguments {
  uint64_t handle;
  uint32_t flags;
  uint32_t dmabuf_fd;
};

struct RuntimeEnableArguments {
  static constexpr uint32_t enable = 1;

  uint64_t r_debug;
  uint32_t mode_mask;
  uint32_t capabilities_mask;
};

inline constexpr uint32_t sdma_queue_by_engine_id = 4;
/// Where CREATE_QUEUE's arguments name the engine of such a queue.
inline constexpr size_t sdma_engine_id_offset = 88;

/// The start of a compute queue's context save area, which says how to tell the program of an exception.
struct ContextSaveHeader {
  uint32_t wave_state[4];
  uint32_t debug_offset;
  uint32_t debug_size;
  uint64_t err_payload_addr;
  uint32_t err_event_id;
};

/// Linux's EC_QUEUE_* codes. Code n is bit n - 1 of the error payload.
enum class QueueException : uint8_t {
  wave_abort = 1,
  wave_illegal_instruction = 4,
  wave_memory_violation = 5,
  dimensions_invalid = 16,
  group_segment_size_invalid = 17,
  code_invalid = 18,
  packet_unsupported = 20,
  workgroup_size_invalid = 21,
  vendor_packet_unsupported = 23,
};

}  // namespace gcnkit::sim
