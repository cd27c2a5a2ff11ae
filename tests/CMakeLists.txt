find_package(GTest REQUIRED)

add_library(gcnkit_hide_amd_gpus OBJECT support/hide_amd_gpus.cpp)
target_include_directories(gcnkit_hide_amd_gpus PRIVATE ../asm/include ../runtime/include)
target_compile_features(gcnkit_hide_amd_gpus PRIVATE cxx_std_20)

# One program and one CTest entry a subject: GoogleTest reports the cases, skipped ones included.
function(gcnkit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;LAUNCHER")
  gcnkit_program(${name} ${test_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)  # the time is spent in the libraries
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} gcnkit_hide_amd_gpus GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${test_LAUNCHER} $<TARGET_FILE:${name}> --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

add_library(gcnkit_sandbox STATIC support/sandbox.cpp)
target_include_directories(gcnkit_sandbox PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(gcnkit_sandbox PRIVATE -O0)
target_compile_definitions(gcnkit_sandbox INTERFACE GCNKIT_TEST_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/cli/kernels.s")
target_link_libraries(gcnkit_sandbox PRIVATE fmt::fmt GTest::gmock)
add_dependencies(gcnkit_sandbox gcnkit gcnkit-sample gcnkit-wave)

add_subdirectory(asm)
add_subdirectory(emulator)
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
add_subdirectory(runtime)
add_subdirectory(stencil)
gcnkit_test(schedules_test SOURCES schedules/schedules_test.cpp LIBRARIES gcnkit::stencil)

gcnkit_test(kernels_test SOURCES samples/kernels_test.cpp LIBRARIES gcnkit_samples)
gcnkit_embed(kernels_test includes_source samples/includes.s)

add_test(NAME floors COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout/floors)
add_test(NAME exports
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout/exports $<TARGET_FILE:gcnkit_shared> ${LLVM_TOOLS_BINARY_DIR}/llvm-cxxfilt)

# The programs as users run them, and the files that they read.
find_package(PNG REQUIRED)
gcnkit_test(programs_test
  SOURCES cli/run_test.cpp runtime/npy/npy_test.cpp samples/commands_test.cpp
  LIBRARIES gcnkit_sandbox gcnkit::runtime PNG::PNG
)
gcnkit_embed(programs_test tutorial_text ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
gcnkit_embed(programs_test gemm_tutorial_text ${PROJECT_SOURCE_DIR}/docs/gemm.md)
gcnkit_embed(programs_test debugger_text ${PROJECT_SOURCE_DIR}/docs/debugger.md)
gcnkit_embed(programs_test tuned_gemm_text ${PROJECT_SOURCE_DIR}/samples/gemm/gemm.s)

if(GCNKIT_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache;TRITON_HOME=${PROJECT_BINARY_DIR}/test-cache")
  add_test(NAME editor COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/editor)
  set_tests_properties(editor PROPERTIES TIMEOUT 600 ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
endif()
