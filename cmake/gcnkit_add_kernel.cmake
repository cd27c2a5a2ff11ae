# gcnkit_add_kernel(<name> <source> [CPU gfx900] [OUTPUT <name>.hsaco]
#                   [DEFINITIONS N=4...] [INCLUDE_DIRECTORIES dir...] [OPTIONS option...])
#
# Adds a target that assembles or compiles a kernel, and does so again when a file that it includes changes. The
# target's property GCNKIT_CODE_OBJECT is the path of the result.
function(gcnkit_add_kernel name source)
  cmake_parse_arguments(PARSE_ARGV 2 kernel "" "CPU;OUTPUT" "DEFINITIONS;INCLUDE_DIRECTORIES;OPTIONS")
  if(kernel_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gcnkit_add_kernel: unknown arguments: ${kernel_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT kernel_OUTPUT)
    set(kernel_OUTPUT ${name}.hsaco)
  endif()
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(ABSOLUTE_PATH kernel_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  cmake_path(GET kernel_OUTPUT PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})

  set(options ${kernel_OPTIONS})
  if(kernel_CPU)
    list(APPEND options -mcpu=${kernel_CPU})
  endif()
  foreach(definition IN LISTS kernel_DEFINITIONS)
    list(APPEND options -D ${definition})
  endforeach()
  foreach(directory IN LISTS kernel_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH directory)
    list(APPEND options -I ${directory})
  endforeach()

  add_custom_command(
    OUTPUT ${kernel_OUTPUT}
    COMMAND gcnkit::gcnkit as ${source} -o ${kernel_OUTPUT} -MF ${kernel_OUTPUT}.d ${options}
    DEPENDS ${source} gcnkit::gcnkit
    DEPFILE ${kernel_OUTPUT}.d
    VERBATIM
  )
  add_custom_target(${name} ALL DEPENDS ${kernel_OUTPUT})
  set_target_properties(${name} PROPERTIES GCNKIT_CODE_OBJECT ${kernel_OUTPUT})
endfunction()
