add_library(wave_solver STATIC plan.cpp solver.cpp)
target_link_libraries(wave_solver PUBLIC gcnkit::runtime PRIVATE fmt::fmt)
gcnkit_embed(wave_solver wave_plain_source ${PROJECT_SOURCE_DIR}/kernels/wave_plain.s)
gcnkit_embed(wave_solver wave_tiles_source ${PROJECT_SOURCE_DIR}/kernels/wave_tiles.s)

find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
gcnkit_program(gcnkit-wave
  gif_file.cpp inputs.cpp main.cpp painter.cpp png_file.cpp progress_bar.cpp report.cpp scene.cpp simulation.cpp)
target_link_libraries(gcnkit-wave PRIVATE wave_solver gcnkit_command_line GIF::GIF PNG::PNG)
gcnkit_link_llvm(gcnkit-wave support)
