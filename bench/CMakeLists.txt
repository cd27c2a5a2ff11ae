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
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${GCNKIT_NVCC} -O3 -std=c++20 -arch=sm_90 -I${PROJECT_SOURCE_DIR}
      -MMD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
  target_sources(${target} PRIVATE ${object})
  target_compile_definitions(${target} PRIVATE GCNKIT_BENCH_CUDA)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()

gcnkit_benchmark(gcnkit-bench-wave wave/main.cpp wave/native.cpp)
set_source_files_properties(wave/native.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=${GCNKIT_BENCH_ARCH};-mprefer-vector-width=512")
target_link_libraries(gcnkit-bench-wave PRIVATE gcnkit_shared OpenMP::OpenMP_CXX)
gcnkit_cuda_baseline(gcnkit-bench-wave wave/cuda.cu)

gcnkit_benchmark(gcnkit-bench-stencil stencil/main.cpp stencil/native.cpp)
set_source_files_properties(stencil/native.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=${GCNKIT_BENCH_ARCH};-mprefer-vector-width=512;-fno-trapping-math;-fno-math-errno")
target_link_libraries(gcnkit-bench-stencil PRIVATE gcnkit_shared OpenMP::OpenMP_CXX)
gcnkit_cuda_baseline(gcnkit-bench-stencil stencil/cuda.cu)

gcnkit_benchmark(gcnkit-bench-plans stencil/plans.cpp)
target_link_libraries(gcnkit-bench-plans PRIVATE gcnkit::stencil)

gcnkit_benchmark(gcnkit-bench-launch launch.cpp)
target_link_libraries(gcnkit-bench-launch PRIVATE gcnkit_shared)

gcnkit_benchmark(gcnkit-bench-kernels
  kernels/gcnkit.cpp kernels/held_out.cpp kernels/main.cpp kernels/native.cpp kernels/pocl.cpp kernels/tuned.cpp)
set_source_files_properties(kernels/native.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=${GCNKIT_BENCH_ARCH};-fno-math-errno")
target_link_libraries(gcnkit-bench-kernels PRIVATE gcnkit_shared OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# gcnkit, PoCL and nvcc all compile this one file. The program holds its code, so it runs where there is no clang.
set(suite ${CMAKE_CURRENT_BINARY_DIR}/suite.cl)
file(GLOB suite_parts CONFIGURE_DEPENDS kernels/*/*.cl)
add_custom_command(OUTPUT ${suite} DEPENDS ${suite_parts} VERBATIM COMMAND ${CMAKE_COMMAND} -E cat ${suite_parts} > ${suite})
gcnkit_embed(gcnkit-bench-kernels suite_source ${suite})
gcnkit_add_kernel(gfx900 ${suite} CPU gfx900)
gcnkit_add_kernel(gfx942 ${suite} CPU gfx942)
gcnkit_add_kernel(meet kernels/meet.cl CPU gfx900)
foreach(kernel gfx900 gfx942 meet)
  add_dependencies(gcnkit-bench-kernels ${kernel})
  gcnkit_embed(gcnkit-bench-kernels ${kernel}_code ${CMAKE_CURRENT_BINARY_DIR}/${kernel}.hsaco)
endforeach()
if(GCNKIT_NVCC)
  add_custom_command(OUTPUT suite.fatbin DEPENDS kernels/suite.cu kernels/meet.cl ${suite} VERBATIM
    COMMAND ${GCNKIT_NVCC} -O3 -std=c++20 -arch=sm_90 -fatbin -I${CMAKE_CURRENT_BINARY_DIR}
      ${CMAKE_CURRENT_SOURCE_DIR}/kernels/suite.cu -o suite.fatbin)
  gcnkit_embed(gcnkit-bench-kernels suite_fatbin ${CMAKE_CURRENT_BINARY_DIR}/suite.fatbin)
  gcnkit_cuda_baseline(gcnkit-bench-kernels kernels/cuda.cu)
endif()
