# `cmake --install` and `cpack`. The prefix can be moved: the programs find their modules in ../lib.

# Users link one shared library, so that they need no LLVM and theirs cannot clash with the one inside.
add_library(gcnkit_shared SHARED $<TARGET_OBJECTS:gcnkit_asm> $<TARGET_OBJECTS:gcnkit_runtime>
  $<TARGET_OBJECTS:gcnkit_emulator>)
set_target_properties(gcnkit_shared PROPERTIES
  OUTPUT_NAME gcnkit
  EXPORT_NAME runtime
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map
)
target_compile_features(gcnkit_shared PUBLIC cxx_std_20)
target_link_libraries(gcnkit_shared PRIVATE gcnkit::runtime)
target_link_options(gcnkit_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)

install(TARGETS gcnkit gcnkit_shared EXPORT gcnkit RUNTIME DESTINATION bin LIBRARY DESTINATION lib
  INCLUDES DESTINATION include)
install(TARGETS gcnkit-sample gcnkit-wave gcnkit_sim RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
if(TARGET gcnkit_wave_mpi)
  set_target_properties(gcnkit-wave PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(TARGETS gcnkit_wave_mpi DESTINATION lib)
endif()
install(DIRECTORY asm/include/ runtime/include/ emulator/include/ DESTINATION include)
install(DIRECTORY kernels DESTINATION share/gcnkit)
install(DIRECTORY docs DESTINATION share/doc/gcnkit)
install(FILES LICENSE DESTINATION share/doc/gcnkit RENAME copyright)
foreach(program gcnkit gcnkit-sample gcnkit-wave)
  install(FILES cli/completion.bash DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gcnkit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT gcnkit NAMESPACE gcnkit:: FILE gcnkit-targets.cmake DESTINATION lib/cmake/gcnkit)
install(FILES cmake/gcnkit-config.cmake cmake/gcnkit_add_kernel.cmake ${PROJECT_BINARY_DIR}/gcnkit-config-version.cmake
  DESTINATION lib/cmake/gcnkit)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gcnkit authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "assembler and runtime for AMD GCN kernels")
set(CPACK_PACKAGE_DESCRIPTION "Runs GCN kernels on an AMD GPU, an NVIDIA GPU or the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# OpenCL C runs the first two. The devices load the others when they are opened.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-${LLVM_VERSION_MAJOR}, rocm-device-libs, libdrm-amdgpu1, libhsa-runtime64-1")
include(CPack)
