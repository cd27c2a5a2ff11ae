# `cmake --install` and `cpack`. The prefix can be moved: the programs find their libraries in ../lib.

install(TARGETS gcnkit gcnkit_shared gcnkit_command_line EXPORT gcnkit
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS gcnkit-sample gcnkit-wave gcnkit_sim RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
if(TARGET gcnkit_mpi)
  install(TARGETS gcnkit_mpi DESTINATION lib)
endif()
install(DIRECTORY asm/include/ runtime/include/ emulator/include/ stencil/include/ command_line/include/
  DESTINATION include)
install(DIRECTORY editors kernels samples DESTINATION share/gcnkit)
install(DIRECTORY docs DESTINATION share/doc/gcnkit)
install(FILES LICENSE DESTINATION share/doc/gcnkit RENAME copyright)
foreach(program gcnkit gcnkit-sample gcnkit-wave)
  install(FILES cli/completion.bash DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gcnkit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT gcnkit NAMESPACE gcnkit:: FILE gcnkit-targets.cmake DESTINATION lib/cmake/gcnkit)
install(FILES cmake/gcnkit-config.cmake cmake/gcnkit_add_kernel.cmake cmake/gcnkit_embed.cmake
  ${PROJECT_BINARY_DIR}/gcnkit-config-version.cmake DESTINATION lib/cmake/gcnkit)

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
