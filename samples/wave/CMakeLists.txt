add_library(wave_solver STATIC plan.cpp solver.cpp)
target_link_libraries(wave_solver PUBLIC gcnkit::runtime PRIVATE fmt::fmt)
gcnkit_embed(wave_solver wave_plain_source ${PROJECT_SOURCE_DIR}/kernels/wave_plain.s)
gcnkit_embed(wave_solver wave_tiles_source ${PROJECT_SOURCE_DIR}/kernels/wave_tiles.s)
