gcnkit_library(gcnkit_asm
  isa/target.cpp
  object/files.cpp
)
add_library(gcnkit::asm ALIAS gcnkit_asm)
target_include_directories(gcnkit_asm PUBLIC include)
gcnkit_link_llvm(gcnkit_asm support)
