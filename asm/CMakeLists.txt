gcnkit_library(gcnkit_asm
  isa/target.cpp
  object/code_object.cpp
  object/elf_reader.cpp
  object/files.cpp
  object/line_table.cpp
  object/metadata.cpp
)
add_library(gcnkit::asm ALIAS gcnkit_asm)
target_include_directories(gcnkit_asm PUBLIC include)
gcnkit_link_llvm(gcnkit_asm binaryformat debuginfodwarf object support)
