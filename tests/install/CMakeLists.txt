# A user's project. It finds an installed gcnkit, or fetches the one at GCNKIT_URL.
cmake_minimum_required(VERSION 3.25)
project(scale CXX)

if(GCNKIT_URL)
  include(FetchContent)
  FetchContent_Declare(gcnkit GIT_REPOSITORY ${GCNKIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(gcnkit)
else()
  find_package(gcnkit 0.1 REQUIRED)
endif()

gcnkit_add_kernel(scale_kernel scale.s OUTPUT scale.hsaco)
add_executable(scale main.cpp)
target_link_libraries(scale PRIVATE gcnkit::asm gcnkit::runtime)
