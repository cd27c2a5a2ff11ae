add_library(wave_solver STATIC plan.cpp solver.cpp)
target_link_libraries(wave_solver PUBLIC gcnkit::runtime PRIVATE fmt::fmt)
foreach(name bands plain strips tiles)
  gcnkit_embed(wave_solver wave_${name}_source ${PROJECT_SOURCE_DIR}/kernels/wave_${name}.s)
endforeach()

find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
gcnkit_program(gcnkit-wave
  gif_file.cpp inputs.cpp lzw.cpp main.cpp painter.cpp png_file.cpp progress_bar.cpp ranks.cpp report.cpp scene.cpp
  simulation.cpp slab.cpp)
target_link_libraries(gcnkit-wave PRIVATE wave_solver gcnkit_command_line GIF::GIF PNG::PNG)
target_compile_options(gcnkit-wave PRIVATE -O3 -fno-trapping-math)  # vectorises the loops over a row
gcnkit_link_llvm(gcnkit-wave support)

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
  add_library(gcnkit_wave_mpi MODULE mpi_ranks.cpp)
  target_compile_definitions(gcnkit_wave_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(gcnkit_wave_mpi PRIVATE MPI::MPI_C)
  set_target_properties(gcnkit_wave_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set_target_properties(gcnkit-wave PROPERTIES BUILD_RPATH "$ORIGIN/../lib")
  add_dependencies(gcnkit-wave gcnkit_wave_mpi)
endif()
