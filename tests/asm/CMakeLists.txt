# A code object from another producer.
add_custom_command(OUTPUT two_kernels.co DEPENDS object/two_kernels.cl
  COMMAND ${GCNKIT_CLANG} -target amdgcn-amd-amdhsa -mcpu=gfx906:xnack- -nogpulib -O1 -g
          ${CMAKE_CURRENT_SOURCE_DIR}/object/two_kernels.cl -o two_kernels.co
)
gcnkit_test(machine_code_test
  SOURCES disassembler/round_trip_test.cpp isa/decode_test.cpp object/code_object_test.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/two_kernels.co
  LIBRARIES gcnkit_sandbox gcnkit::asm
)
target_compile_definitions(machine_code_test PRIVATE GCNKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}" GCNKIT_CLANG_OBJECT="${CMAKE_CURRENT_BINARY_DIR}/two_kernels.co"
)

# The short form of clang's output. One is not optimised, and one has preloaded arguments and long branches.
set(options_gfx906 -O0 -mcode-object-version=4)
set(options_gfx942 -mllvm -amdgpu-kernarg-preload-count=3 -mllvm -amdgpu-s-branch-bits=5)
foreach(cpu gfx700 gfx803 gfx906 gfx942)
  add_custom_command(OUTPUT everything-${cpu}.co DEPENDS disassembler/everything.cl
    COMMAND ${GCNKIT_CLANG} -target amdgcn-amd-amdhsa -mcpu=${cpu} -nogpulib -w -O2 ${options_${cpu}}
            ${CMAKE_CURRENT_SOURCE_DIR}/disassembler/everything.cl -o everything-${cpu}.co
  )
  list(APPEND clang_objects ${CMAKE_CURRENT_BINARY_DIR}/everything-${cpu}.co)
endforeach()
gcnkit_test(short_disassembly_test
  SOURCES disassembler/edits_test.cpp disassembler/short_form_test.cpp ${clang_objects}
  LIBRARIES gcnkit::runtime
)
target_compile_definitions(short_disassembly_test PRIVATE GCNKIT_CLANG_OBJECTS="${CMAKE_CURRENT_BINARY_DIR}")

find_program(GCNKIT_LLC llc HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
gcnkit_test(waits_test
  SOURCES analysis/analysis_test.cpp analysis/control_flow_test.cpp analysis/memory_model_test.cpp
          analysis/oracle_test.cpp analysis/random_code.cpp
  LIBRARIES gcnkit::asm fmt::fmt
)
target_compile_definitions(waits_test PRIVATE GCNKIT_LLC="${GCNKIT_LLC}")

add_subdirectory(assembler)
