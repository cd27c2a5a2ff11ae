file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.inc opencl/opencl_prelude.h)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DFILES=${embedded}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM
)
add_custom_target(gcnkit_embedded_files DEPENDS embedded.cpp)
add_dependencies(gcnkit_asm gcnkit_embedded_files)

set(sources
  assemble.cpp
  checks.cpp
  pass.cpp
  instructions/branches.cpp
  instructions/encoder.cpp
  instructions/instructions.cpp
  instructions/llvm_encoder.cpp
  instructions/operand_errors.cpp
  instructions/operands.cpp
  instructions/registers.cpp
  instructions/statement.cpp
  kernels/amdhsa_kernel.cpp
  kernels/descriptor.cpp
  kernels/gcnc.cpp
  kernels/metadata.cpp
  kernels/target.cpp
  kernels/version2.cpp
  kernels/yaml.cpp
  language/conditionals.cpp
  language/data.cpp
  language/definitions.cpp
  language/expression.cpp
  language/locations.cpp
  language/macros.cpp
  language/sections.cpp
  language/symbols.cpp
  opencl/compile.cpp
  opencl/repairs.cpp
  output/elf_writer.cpp
  output/line_information.cpp
  output/listing.cpp
  short_form/allocation.cpp
  short_form/constants.cpp
  short_form/declarations.cpp
  short_form/directives.cpp
  short_form/keep.cpp
  short_form/kernel_flow.cpp
  short_form/lane_masks.cpp
  short_form/liveness.cpp
  short_form/prologue.cpp
  short_form/short_kernel.cpp
  short_form/translate.cpp
  short_form/translate_memory.cpp
  short_form/translate_vector.cpp
  short_form/translator.cpp
  text/cursor.cpp
  text/diagnostics.cpp
  text/reader.cpp
  text/source.cpp
)
target_sources(gcnkit_asm PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
# The folders share most of their headers and call each other on every line, so they are one unit.
set_source_files_properties(${sources} TARGET_DIRECTORY gcnkit_asm PROPERTIES UNITY_GROUP assembler)
gcnkit_link_llvm(gcnkit_asm amdgpuasmparser amdgpudesc amdgpuinfo asmparser core mcparser)

set(GCNKIT_DEVICE_LIBRARIES /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode
    CACHE PATH "The bitcode of rocm-device-libs, for OpenCL C")
target_compile_definitions(gcnkit_asm PRIVATE
  GCNKIT_CLANG="${GCNKIT_CLANG}" GCNKIT_DEVICE_LIBRARIES="${GCNKIT_DEVICE_LIBRARIES}")
