gcnkit_library(gcnkit_asm
  analysis/analysis.cpp
  analysis/errata.cpp
  analysis/feasible_paths.cpp
  analysis/hazard_rules.cpp
  analysis/hazards.cpp
  analysis/indexing.cpp
  analysis/initialisation.cpp
  analysis/m0.cpp
  analysis/paths.cpp
  analysis/step.cpp
  analysis/waits.cpp
  disassembler/descriptor_text.cpp
  disassembler/disassemble.cpp
  disassembler/instruction_text.cpp
  disassembler/legality.cpp
  disassembler/listing.cpp
  disassembler/operand_text.cpp
  isa/computed_jumps.cpp
  isa/control_flow.cpp
  isa/decode.cpp
  isa/processors.cpp
  isa/scalar_values.cpp
  isa/target.cpp
  object/bundle.cpp
  object/catalyst.cpp
  object/code_object.cpp
  object/disk_cache.cpp
  object/elf_reader.cpp
  object/files.cpp
  object/line_table.cpp
  object/metadata.cpp
)
add_library(gcnkit::asm ALIAS gcnkit_asm)
target_include_directories(gcnkit_asm PUBLIC include)
gcnkit_link_llvm(gcnkit_asm binaryformat debuginfodwarf object support)

# The decoder's table is learnt from LLVM's assembler.
gcnkit_program(gcnkit-isa-generator isa/generator/layout.cpp isa/generator/main.cpp isa/generator/survey.cpp
  isa/generator/traits.cpp isa/processors.cpp)
set_target_properties(gcnkit-isa-generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gcnkit-isa-generator PRIVATE include ${PROJECT_SOURCE_DIR})
target_compile_options(gcnkit-isa-generator PRIVATE -O1)
gcnkit_link_llvm(gcnkit-isa-generator amdgpuasmparser amdgpudesc amdgpuinfo mcparser)
add_custom_command(OUTPUT isa_table.cpp COMMAND gcnkit-isa-generator isa_table.cpp DEPENDS gcnkit-isa-generator)
target_sources(gcnkit_asm PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/isa_table.cpp)

add_subdirectory(assembler)
