file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.inc opencl/opencl_prelude.h)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DFILES=${embedded}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM
)
add_custom_target(gcnkit_embedded_files DEPENDS embedded.cpp)
add_dependencies(gcnkit_asm gcnkit_embedded_files)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(gcnkit_asm PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
# The folders share most of their headers and call each other on every line, so they are one unit.
set_source_files_properties(${sources} TARGET_DIRECTORY gcnkit_asm PROPERTIES UNITY_GROUP assembler)
gcnkit_link_llvm(gcnkit_asm amdgpuasmparser amdgpudesc amdgpuinfo asmparser core mcparser)

set(GCNKIT_DEVICE_LIBRARIES /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode
    CACHE PATH "The bitcode of rocm-device-libs, for OpenCL C")
target_compile_definitions(gcnkit_asm PRIVATE
  GCNKIT_BUILD_CLANG="${GCNKIT_CLANG}" GCNKIT_BUILD_LIBRARIES="${GCNKIT_DEVICE_LIBRARIES}")
