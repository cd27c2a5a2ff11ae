# What find_package(gcnkit) reads. It gives gcnkit::asm, gcnkit::runtime, gcnkit::gcnkit and gcnkit_add_kernel.
cmake_policy(VERSION 3.20...3.25)

include(${CMAKE_CURRENT_LIST_DIR}/gcnkit-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gcnkit_add_kernel.cmake)

# One installed library holds both.
if(NOT TARGET gcnkit::asm)
  add_library(gcnkit::asm ALIAS gcnkit::runtime)
endif()
