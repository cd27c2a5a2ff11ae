// ROCr, loaded and started once a process.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsakmt.h>

#include <functional>
#include <string_view>

#include "runtime/core/shared_library.hpp"

namespace gcnkit::rocr {

struct Libhsa {
  /// Throws Error: "cannot ACTION: REASON".
  void check(hsa_status_t status, std::string_view action) const;
  std::string_view describe(hsa_status_t status) const;
  /// Loads the library and calls hsa_init. Throws Error.
  static detail::SharedLibrary start();

  detail::SharedLibrary library = start();

  GCNKIT_IMPORT(hsa_agent_get_info);
  GCNKIT_IMPORT(hsa_amd_agent_iterate_memory_pools);
  GCNKIT_IMPORT(hsa_amd_agents_allow_access);
  GCNKIT_IMPORT(hsa_amd_memory_async_copy);
  GCNKIT_IMPORT(hsa_amd_memory_pool_allocate);
  GCNKIT_IMPORT(hsa_amd_memory_pool_free);
  GCNKIT_IMPORT(hsa_amd_memory_pool_get_info);
  GCNKIT_IMPORT(hsa_amd_profiling_get_dispatch_time);
  GCNKIT_IMPORT(hsa_amd_profiling_set_profiler_enabled);
  GCNKIT_IMPORT(hsa_amd_queue_cu_get_mask);
  GCNKIT_IMPORT(hsa_amd_queue_set_priority);
  GCNKIT_IMPORT(hsa_amd_register_system_event_handler);
  GCNKIT_IMPORT(hsa_code_object_reader_create_from_memory);
  GCNKIT_IMPORT(hsa_code_object_reader_destroy);
  GCNKIT_IMPORT(hsa_executable_create_alt);
  GCNKIT_IMPORT(hsa_executable_destroy);
  GCNKIT_IMPORT(hsa_executable_freeze);
  GCNKIT_IMPORT(hsa_executable_get_symbol_by_name);
  GCNKIT_IMPORT(hsa_executable_load_agent_code_object);
  GCNKIT_IMPORT(hsa_executable_symbol_get_info);
  GCNKIT_IMPORT(hsa_isa_get_info_alt);
  GCNKIT_IMPORT(hsa_iterate_agents);
  GCNKIT_IMPORT(hsa_queue_add_write_index_relaxed);
  GCNKIT_IMPORT(hsa_queue_create);
  GCNKIT_IMPORT(hsa_queue_destroy);
  GCNKIT_IMPORT(hsa_queue_inactivate);
  GCNKIT_IMPORT(hsa_queue_load_read_index_scacquire);
  GCNKIT_IMPORT(hsa_signal_create);
  GCNKIT_IMPORT(hsa_signal_destroy);
  GCNKIT_IMPORT(hsa_signal_load_relaxed);
  GCNKIT_IMPORT(hsa_signal_store_screlease);
  GCNKIT_IMPORT(hsa_signal_wait_scacquire);
  GCNKIT_IMPORT(hsa_system_get_info);

  // These functions are libhsakmt's, if that is the shared copy that ROCr itself uses. AMD's builds hide theirs, and a
  // second copy could not share the process's address space, so they may be null.
  decltype(::hsaKmtGetNodeProperties)* get_node_properties =
      library.find<decltype(::hsaKmtGetNodeProperties)>("hsaKmtGetNodeProperties");
  decltype(::hsaKmtCreateEvent)* create_event = library.find<decltype(::hsaKmtCreateEvent)>("hsaKmtCreateEvent");
  decltype(::hsaKmtWaitOnEvent)* wait_on_event = library.find<decltype(::hsaKmtWaitOnEvent)>("hsaKmtWaitOnEvent");
};

/// Throws Error, saying what is missing. ROCr is never shut down, since other code in the process may be using it.
const Libhsa& hsa();

/// Tells when one piece of work has ended.
class CompletionSignal {
 public:
  CompletionSignal();
  CompletionSignal(const CompletionSignal&) = delete;
  CompletionSignal& operator=(const CompletionSignal&) = delete;
  ~CompletionSignal();

  /// Resets the signal, and returns its handle for the next piece of work.
  hsa_signal_t arm() const;
  hsa_signal_t handle() const { return handle_; }

  /// Calls `poll` regularly, which ends the wait by throwing. Throws Error if the work failed.
  void wait(const std::function<void()>& poll) const;

 private:
  hsa_signal_t handle_{};
};

/// The rate of ROCr's timestamps and timeouts.
double ticks_per_second();

}  // namespace gcnkit::rocr
