add_subdirectory(wave)

# A sample is NAME/NAME.cpp, with its kernel beside it.
find_package(PNG REQUIRED)
gcnkit_library(gcnkit_samples denoise/picture.cpp sample.cpp)
target_link_libraries(gcnkit_samples PUBLIC gcnkit::runtime PRIVATE PNG::PNG)
foreach(kernel cal.s denoise.s jacobi.cl nbody.s scan.s sgemm.s shared.s transform.s transpose.s)
  cmake_path(GET kernel STEM name)
  target_sources(gcnkit_samples PRIVATE ${name}/${name}.cpp)
  gcnkit_embed(gcnkit_samples ${name}_source ${name}/${kernel})
endforeach()

gcnkit_program(gcnkit-sample main.cpp)
target_link_libraries(gcnkit-sample PRIVATE gcnkit_samples gcnkit_command_line)
