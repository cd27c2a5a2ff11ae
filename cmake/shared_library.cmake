# libgcnkit.so holds the floors up to stencil/, and the only copy of LLVM that is installed. The programs and the
# preloaded module link it, as users do. The tests link the static libraries instead, for their private symbols.
add_library(gcnkit_shared SHARED)
foreach(part gcnkit_asm gcnkit_runtime gcnkit_emulator gcnkit_driver gcnkit_stencil)
  target_sources(gcnkit_shared PRIVATE $<TARGET_OBJECTS:${part}>)
  target_link_libraries(gcnkit_shared PRIVATE ${part})
endforeach()
foreach(floor asm runtime emulator stencil)
  target_include_directories(gcnkit_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${floor}/include>)
endforeach()
target_compile_features(gcnkit_shared PUBLIC cxx_std_20)
set_target_properties(gcnkit_shared PROPERTIES
  OUTPUT_NAME gcnkit
  EXPORT_NAME runtime
  SOVERSION 1  # raise it in each release that changes the binary interface
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map
)
include(CheckSourceCompiles)
check_source_compiles(C "#include <features.h>\n#if !__GLIBC_PREREQ(2, 36)\n#error\n#endif\nint main() {}"
  GCNKIT_LOADS_PACKED_RELOCATIONS)
target_link_options(gcnkit_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map,-z,defs
  # Static destructors never run, for the reason given in emulator/driver/driver.cpp, so the library is never unloaded.
  LINKER:--wrap=__cxa_atexit,-z,nodelete
  # Loading is most of a short `gcnkit as`. So the library looks up none of its own symbols, packs its relocations, and
  # keeps LLVM's static constructors on adjacent pages.
  LINKER:-Bsymbolic,-z,keep-text-section-prefix
  $<$<BOOL:${GCNKIT_LOADS_PACKED_RELOCATIONS}>:LINKER:-z$<COMMA>pack-relative-relocs>
  # LLVM's archives bring 11 MB of debug information.
  $<$<CONFIG:Release>:LINKER:--strip-debug>
)
