# scripts/piglit runs this.
gcnkit_program(piglit_runner piglit/cases.cpp piglit/main.cpp)
target_include_directories(piglit_runner PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(piglit_runner PRIVATE -O0)
target_link_libraries(piglit_runner PRIVATE gcnkit::runtime)

gcnkit_test(dialects_test SOURCES dialects_test.cpp LIBRARIES gcnkit::runtime)
target_compile_definitions(dialects_test PRIVATE GCNKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_subdirectory(check)
add_subdirectory(debug)
add_subdirectory(differential)
add_subdirectory(driver)
add_subdirectory(model)

gcnkit_test(instructions_test
  SOURCES instructions/addressing_checks.cpp instructions/alu_check.cpp instructions/check.cpp
          instructions/control_checks.cpp instructions/instructions_test.cpp
          instructions/memory_checks.cpp instructions/minifloat_checks.cpp instructions/operand_checks.cpp
          instructions/random_programs_test.cpp instructions/value_checks.cpp
  LIBRARIES gcnkit::runtime ${CMAKE_DL_LIBS}
)
gcnkit_link_llvm(instructions_test support)
target_compile_options(instructions_test PRIVATE -frounding-math)
target_compile_definitions(instructions_test PRIVATE GCNKIT_CLANG="${GCNKIT_CLANG}"
  GCNKIT_WORKED_VALUES="${CMAKE_CURRENT_SOURCE_DIR}/instructions/worked_values.txt")
gcnkit_test(matrix_test
  SOURCES matrix/exact_test.cpp matrix/loop_test.cpp matrix/matrix_test.cpp matrix/ptx_test.cpp matrix/reference.cpp
  LIBRARIES gcnkit::runtime
)
gcnkit_link_llvm(matrix_test support)
gcnkit_test(emulator_test
  SOURCES addressing_test.cpp idioms_test.cpp loops_test.cpp masks_test.cpp pacing_test.cpp ptx_test.cpp
          regions_test.cpp registers_test.cpp shortcuts_test.cpp synchronisation_test.cpp tiers_test.cpp
  LIBRARIES gcnkit::runtime
)
target_compile_definitions(emulator_test PRIVATE GCNKIT_KERNELS="${PROJECT_SOURCE_DIR}/kernels")
gcnkit_link_llvm(emulator_test support)

# Each assembly file here says how to compile it, and what FileCheck must find in the output.
gcnkit_program(print_pass passes/print_pass.cpp)
target_include_directories(print_pass PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(print_pass PRIVATE -O0)
target_link_libraries(print_pass PRIVATE gcnkit::runtime)
gcnkit_link_llvm(print_pass support)
file(GLOB output_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} passes/*.s codegen/*.s)
foreach(file IN LISTS output_tests)
  add_test(NAME ${file} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/passes/run.sh ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${file} PROPERTIES TIMEOUT 60
    ENVIRONMENT "PATH=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:${LLVM_TOOLS_BINARY_DIR}:$ENV{PATH}")
endforeach()
