# Nothing here is built by default: ask for a target by its name, or for `benchmarks`.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_program(GCNKIT_NVCC nvcc HINTS /usr/local/cuda/bin)
set(GCNKIT_BENCH_ARCH native CACHE STRING "The -march of the native baselines")
add_custom_target(benchmarks)

function(gcnkit_benchmark name)
  gcnkit_program(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  add_dependencies(benchmarks ${name})
endfunction()

# Adds a CUDA baseline, where nvcc is installed. The driver compiles its PTX for the GPU at hand.
function(gcnkit_cuda_baseline target source)
  if(NOT GCNKIT_NVCC)
    return()
  endif()
  find_package(CUDAToolkit REQUIRED QUIET)
  set(object ${target}-cuda.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} VERBATIM
    COMMAND ${GCNKIT_NVCC} -O3 -std=c++17 -arch=sm_90 -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
  target_sources(${target} PRIVATE ${object})
  target_compile_definitions(${target} PRIVATE GCNKIT_BENCH_CUDA)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()

gcnkit_benchmark(gcnkit-bench-wave wave/main.cpp wave/native.cpp)
set_source_files_properties(wave/native.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=${GCNKIT_BENCH_ARCH};-mprefer-vector-width=512")
target_link_libraries(gcnkit-bench-wave PRIVATE wave_solver OpenMP::OpenMP_CXX)
gcnkit_cuda_baseline(gcnkit-bench-wave wave/cuda.cu)
