find_package(Boost REQUIRED COMPONENTS context)

gcnkit_library(gcnkit_runtime
  core/abi.cpp
  core/arguments.cpp
  core/buffer.cpp
  core/catalyst.cpp
  core/device.cpp
  core/gws_use.cpp
  core/job.cpp
  core/kernel.cpp
  core/launch.cpp
  core/launch_checks.cpp
  core/occupancy.cpp
  core/print_buffer.cpp
  core/print_format.cpp
  core/scalar.cpp
  core/stop.cpp
  cpu/affine.cpp
  cpu/affine_guards.cpp
  cpu/backend.cpp
  cpu/backoff.cpp
  cpu/codegen.cpp
  cpu/engine.cpp
  cpu/jit.cpp
  cpu/lowering.cpp
  cpu/memory.cpp
  cpu/memory_lowering.cpp
  cpu/pages.cpp
  cpu/patterns.cpp
  cpu/peepholes.cpp
  cpu/reach.cpp
  cpu/run.cpp
  cpu/stacks.cpp
  cpu/steps.cpp
  cpu/team.cpp
  cpu/worker.cpp
  cpu/x86_workarounds.cpp
  cuda/backend.cpp
  cuda/codegen.cpp
  cuda/congruence.cpp
  cuda/driver.cpp
  cuda/gpu.cpp
  cuda/launcher.cpp
  cuda/loaded_kernel.cpp
  cuda/lowering.cpp
  cuda/memory_lowering.cpp
  cuda/origin.cpp
  cuda/peepholes.cpp
  cuda/ptx_access.cpp
  cuda/ptxas_workarounds.cpp
  cuda/range_check.cpp
  cuda/warp.cpp
  emulation/address_space.cpp
  emulation/launch_block.cpp
  emulation/report.cpp
  lifter/builder.cpp
  lifter/float_mode.cpp
  lifter/ir.cpp
  lifter/lift.cpp
  lifter/llvm_failure.cpp
  lifter/llvm_pipeline.cpp
  lifter/passes/fences.cpp
  lifter/passes/flushes.cpp
  lifter/passes/fold.cpp
  lifter/passes/masks.cpp
  lifter/passes/narrow.cpp
  lifter/passes/polls.cpp
  lifter/passes/unread_lanes.cpp
  lifter/passes/unroll.cpp
  lifter/placeholder.cpp
  lifter/primitive.cpp
  lifter/program.cpp
  lifter/rows/alu.cpp
  lifter/rows/branch.cpp
  lifter/rows/buffer.cpp
  lifter/rows/compare.cpp
  lifter/rows/control.cpp
  lifter/rows/convert.cpp
  lifter/rows/cross_lane.cpp
  lifter/rows/data_share.cpp
  lifter/rows/division.cpp
  lifter/rows/flat.cpp
  lifter/rows/float.cpp
  lifter/rows/hardware_register.cpp
  lifter/rows/integer.cpp
  lifter/rows/matrix.cpp
  lifter/rows/packed.cpp
  lifter/rows/real.cpp
  lifter/rows/relative.cpp
  lifter/rows/rows.cpp
  lifter/rows/scalar.cpp
  lifter/rows/scalar_memory.cpp
  lifter/rows/subword.cpp
  lifter/rows/transcendental.cpp
  lifter/rows/transfer.cpp
  lifter/rows/typed_buffer.cpp
  lifter/source.cpp
  lifter/start.cpp
  lifter/translation.cpp
  lifter/watch.cpp
  lifter/wave.cpp
)
add_library(gcnkit::runtime ALIAS gcnkit_runtime)
target_include_directories(gcnkit_runtime PUBLIC include)
target_link_libraries(gcnkit_runtime PUBLIC gcnkit::asm PRIVATE Boost::context Threads::Threads ${CMAKE_DL_LIBS})
gcnkit_link_llvm(gcnkit_runtime bitreader nvptxcodegen nvptxdesc nvptxinfo orcjit passes x86codegen x86desc x86info)

add_custom_command(OUTPUT cuda_library.bc DEPFILE cuda_library.d VERBATIM
  COMMAND ${GCNKIT_CLANG} @${CMAKE_CURRENT_SOURCE_DIR}/cuda/device/compile_flags.txt
    -I${PROJECT_SOURCE_DIR} -O2 -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda/device/library.cpp -o cuda_library.bc
    -MD -MF cuda_library.d)
gcnkit_embed(gcnkit_runtime gcnkit_cuda_library ${CMAKE_CURRENT_BINARY_DIR}/cuda_library.bc)

# Compiled kernels are cached on disk under a hash of every source that could have a say in them: the compiling devices,
# and the whole of each folder that they include from.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS core/* cpu/* cuda/* emulation/* include/* lifter/* ../asm/*)
list(APPEND compiler_sources ${CMAKE_CURRENT_LIST_FILE})
set(fingerprint ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.txt)
add_custom_command(OUTPUT ${fingerprint} DEPENDS ${compiler_sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E md5sum ${compiler_sources} > ${fingerprint})
gcnkit_embed(gcnkit_runtime gcnkit_compiler_fingerprint ${fingerprint})

add_subdirectory(amd)
add_subdirectory(check)
add_subdirectory(drm)
add_subdirectory(npy)
add_subdirectory(rocr)
add_subdirectory(sim)
