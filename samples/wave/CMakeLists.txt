# This folder is also a project by itself: copy it anywhere, and it builds against an installed gcnkit.
cmake_minimum_required(VERSION 3.25)
project(gcnkit-wave CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(gcnkit 0.1 REQUIRED)
endif()
find_package(fmt REQUIRED)

add_executable(gcnkit-wave acquisition.cpp gather.cpp inputs.cpp main.cpp scene.cpp)
target_link_libraries(gcnkit-wave PRIVATE gcnkit::command_line fmt::fmt)
target_compile_options(gcnkit-wave PRIVATE -O3 -fno-trapping-math)  # vectorises the loops over a row
