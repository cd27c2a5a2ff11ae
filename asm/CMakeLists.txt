gcnkit_library(gcnkit_asm)
gcnkit_folders(gcnkit_asm analysis disassembler editor isa object)
add_library(gcnkit::asm ALIAS gcnkit_asm)
target_include_directories(gcnkit_asm PUBLIC include)
gcnkit_link_llvm(gcnkit_asm binaryformat debuginfodwarf object support)
target_link_libraries(gcnkit_asm PRIVATE LLVMSupportLSP)

# The decoder's table is learnt from LLVM's assembler.
gcnkit_program(gcnkit-isa-generator isa/processors.cpp)
gcnkit_folders(gcnkit-isa-generator isa/generator)
set_target_properties(gcnkit-isa-generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gcnkit-isa-generator PRIVATE include ${PROJECT_SOURCE_DIR})
target_compile_options(gcnkit-isa-generator PRIVATE -O1)
gcnkit_link_llvm(gcnkit-isa-generator amdgpuasmparser amdgpudesc amdgpuinfo mcparser)
add_custom_command(OUTPUT isa_table.cpp COMMAND gcnkit-isa-generator isa_table.cpp DEPENDS gcnkit-isa-generator)
target_sources(gcnkit_asm PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/isa_table.cpp)

add_subdirectory(assembler)
