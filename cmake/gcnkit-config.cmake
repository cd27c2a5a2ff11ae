# What find_package(gcnkit) reads. docs/install.md lists the targets and functions that it gives.
cmake_policy(VERSION 3.20...3.25)

find_package(fmt QUIET)  # only gcnkit::command_line needs it
include(${CMAKE_CURRENT_LIST_DIR}/gcnkit-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gcnkit_add_kernel.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gcnkit_embed.cmake)

# One installed library holds all three.
if(NOT TARGET gcnkit::asm)
  add_library(gcnkit::asm ALIAS gcnkit::runtime)
  add_library(gcnkit::stencil ALIAS gcnkit::runtime)
endif()
