file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.inc ${PROJECT_SOURCE_DIR}/kernels/*.h)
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
  cursor.cpp
  data.cpp
  descriptor.cpp
  diagnostics.cpp
  elf_writer.cpp
  encoder.cpp
  expression.cpp
  instructions.cpp
  line_information.cpp
  llvm_encoder.cpp
  macros.cpp
  metadata.cpp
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
)
gcnkit_link_llvm(gcnkit_asm amdgpuasmparser amdgpudesc amdgpuinfo mcparser)
