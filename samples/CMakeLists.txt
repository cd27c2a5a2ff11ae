# This folder is also a project by itself: copy it anywhere, and it builds against an installed gcnkit.
cmake_minimum_required(VERSION 3.25)
project(gcnkit-sample CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(gcnkit 0.1 REQUIRED)
endif()
find_package(fmt REQUIRED)
find_package(PNG REQUIRED)

# A sample is NAME/NAME.cpp, with its kernel beside it.
add_library(gcnkit_samples STATIC denoise/picture.cpp sample.cpp)
target_include_directories(gcnkit_samples PRIVATE .)
target_link_libraries(gcnkit_samples PUBLIC gcnkit::command_line fmt::fmt PRIVATE PNG::PNG)
foreach(kernel cal.s denoise.s gemm.s jacobi.cl nbody.s scan.s sgemm.s shared.s transform.s transpose.s)
  cmake_path(GET kernel STEM name)
  target_sources(gcnkit_samples PRIVATE ${name}/${name}.cpp)
  gcnkit_embed(gcnkit_samples ${name}_source ${name}/${kernel})
endforeach()

add_executable(gcnkit-sample main.cpp)
target_link_libraries(gcnkit-sample PRIVATE gcnkit_samples)
