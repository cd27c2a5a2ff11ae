# The settings that every target of the project shares.

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>  # it takes the sources in a unit for headers
  $<$<BOOL:${GCNKIT_WERROR}>:-Werror>)
# lld links LLVM's archives in a second or two. --as-needed drops the libraries that LLVM names but gcnkit never calls.
add_link_options(-B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld LINKER:--gc-sections,--as-needed,--exclude-libs,ALL)

# A static library whose private headers are named from the project's root, as in "asm/isa/instruction.hpp".
function(gcnkit_library name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()

# Adds the C++ files of some folders to a target.
function(gcnkit_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  target_sources(${target} PRIVATE ${sources})
endfunction()

# A fixed load address spares each start its relocations, which are many where LLVM is linked in.
function(gcnkit_program name)
  add_executable(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE GCNKIT_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_link_options(${name} PRIVATE -no-pie)
endfunction()

# Compiles the sources of each folder as one unit, in every target from `directory` down. Most of a file's time goes
# on its headers, so this makes the build and clang-tidy several times faster. Private names must differ in a folder.
# Sources that already have a UNITY_GROUP keep it.
function(gcnkit_unite_folders directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
      if(generated)
        set(group generated)
      endif()
      get_source_file_property(has_group ${source} TARGET_DIRECTORY ${target} UNITY_GROUP)
      if(NOT has_group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    gcnkit_unite_folders(${child})
  endforeach()
endfunction()
