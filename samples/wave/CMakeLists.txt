# This folder is also a project by itself: copy it anywhere, and it builds against an installed gcnkit.
cmake_minimum_required(VERSION 3.25)
project(gcnkit-wave C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(gcnkit 0.1 REQUIRED)
endif()
find_package(fmt REQUIRED)
find_package(GIF REQUIRED)
find_package(PNG REQUIRED)

add_executable(gcnkit-wave
  gif_file.cpp inputs.cpp lzw.cpp main.cpp painter.cpp png_file.cpp scene.cpp simulation.cpp slab.cpp)
target_link_libraries(gcnkit-wave PRIVATE gcnkit::command_line fmt::fmt GIF::GIF PNG::PNG ${CMAKE_DL_LIBS})
target_compile_options(gcnkit-wave PRIVATE -O3 -fno-trapping-math)  # vectorises the loops over a row

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
  add_library(gcnkit_wave_mpi MODULE mpi_ranks.cpp)
  target_compile_features(gcnkit_wave_mpi PRIVATE cxx_std_20)
  target_compile_definitions(gcnkit_wave_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(gcnkit_wave_mpi PRIVATE MPI::MPI_C)
  set_target_properties(gcnkit-wave PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:gcnkit_wave_mpi>)
  add_dependencies(gcnkit-wave gcnkit_wave_mpi)
endif()
