gcnkit_library(gcnkit_emulator)
gcnkit_folders(gcnkit_emulator check cpu cuda debug host lifter lifter/passes lifter/rows model)
target_sources(gcnkit_emulator PRIVATE driver/options.cpp)
target_include_directories(gcnkit_emulator PUBLIC include)
target_link_libraries(gcnkit_emulator PUBLIC gcnkit_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The runtime opens `cpu` and `cuda` through functions that it declares and the emulator defines.
target_link_libraries(gcnkit_runtime PUBLIC gcnkit_emulator)
gcnkit_link_llvm(gcnkit_emulator bitreader nvptxcodegen nvptxdesc nvptxinfo orcjit passes x86codegen x86desc x86info)

add_custom_command(OUTPUT cuda_library.bc DEPFILE cuda_library.d VERBATIM
  COMMAND ${GCNKIT_CLANG} @${CMAKE_CURRENT_SOURCE_DIR}/cuda/device/compile_flags.txt
    -I${PROJECT_SOURCE_DIR} -O2 -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda/device/library.cpp -o cuda_library.bc
    -MD -MF cuda_library.d)
gcnkit_embed(gcnkit_emulator gcnkit_cuda_library ${CMAKE_CURRENT_BINARY_DIR}/cuda_library.bc)

# Compiled kernels are cached on disk under a hash of every source that could have a say in them: the compiling devices,
# and the whole of each folder that they include from.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS cpu/* cuda/* host/* lifter/* protocol/*
  ../runtime/core/* ../runtime/include/* ../asm/*)
list(APPEND compiler_sources ${CMAKE_CURRENT_LIST_FILE})
set(fingerprint ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.txt)
add_custom_command(OUTPUT ${fingerprint} DEPENDS ${compiler_sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E md5sum ${compiler_sources} > ${fingerprint})
gcnkit_embed(gcnkit_emulator gcnkit_compiler_fingerprint ${fingerprint})

add_subdirectory(driver)
