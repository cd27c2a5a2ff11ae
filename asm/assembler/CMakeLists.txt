file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.inc opencl_prelude.h)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DFILES=${embedded}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM
)
add_custom_target(gcnkit_embedded_files DEPENDS embedded.cpp)
add_dependencies(gcnkit_asm gcnkit_embedded_files)

target_sources(gcnkit_asm PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp
  assemble.cpp
  checks.cpp
  cursor.cpp
  data.cpp
  descriptor.cpp
  diagnostics.cpp
  elf_writer.cpp
  encoder.cpp
  expression.cpp
  gcnc.cpp
  instructions.cpp
  line_information.cpp
  listing.cpp
  llvm_encoder.cpp
  macros.cpp
  metadata.cpp
  opencl.cpp
  opencl_repairs.cpp
  operand_errors.cpp
  operands.cpp
  pass.cpp
  prologue.cpp
  reader.cpp
  sections.cpp
  short_form.cpp
  short_kernel.cpp
  source.cpp
  statement.cpp
  symbols.cpp
  translate.cpp
  version2.cpp
)
gcnkit_link_llvm(gcnkit_asm amdgpuasmparser amdgpudesc amdgpuinfo mcparser)

set(GCNKIT_DEVICE_LIBRARIES /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode
    CACHE PATH "The bitcode of rocm-device-libs, for OpenCL C")
set_source_files_properties(opencl.cpp TARGET_DIRECTORY gcnkit_asm PROPERTIES COMPILE_DEFINITIONS
  "GCNKIT_CLANG=\"${GCNKIT_CLANG}\";GCNKIT_DEVICE_LIBRARIES=\"${GCNKIT_DEVICE_LIBRARIES}\"")
