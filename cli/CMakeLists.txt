find_package(CLI11 REQUIRED)

# What `gcnkit` shares with the samples.
gcnkit_library(gcnkit_command_line
  command.cpp
  descriptions.cpp
  device_options.cpp
  interrupt.cpp
  source_options.cpp
  values.cpp
)
target_compile_definitions(gcnkit_command_line PRIVATE GCNKIT_VERSION="${PROJECT_VERSION}")
target_include_directories(gcnkit_command_line INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(gcnkit_command_line PUBLIC gcnkit::runtime PRIVATE CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O1)  # half the time to compile

gcnkit_program(gcnkit
  as.cpp
  bench.cpp
  bench/bench.cpp
  bench/report.cpp
  bench/scheduling.cpp
  bench/svg.cpp
  bench/throughput.cpp
  check.cpp
  device_array.cpp
  dis.cpp
  exec.cpp
  exec_check.cpp
  info.cpp
  inspection.cpp
  kernel_arguments.cpp
  launch_options.cpp
  loading.cpp
  main.cpp
  outputs.cpp
  run.cpp
  selftest.cpp
  selftest/checks.cpp
  selftest/probes.cpp
)
foreach(name barriers instructions memory occupancy)
  gcnkit_embed(gcnkit bench_${name}_source ${PROJECT_SOURCE_DIR}/kernels/bench/${name}.s)
endforeach()
gcnkit_embed(gcnkit selftest_source selftest/kernels.s)
gcnkit_embed(gcnkit selftest_probes_source selftest/probes.s)
gcnkit_link_llvm(gcnkit support)
target_link_libraries(gcnkit PRIVATE gcnkit_command_line wave_solver)
target_compile_definitions(gcnkit PRIVATE GCNKIT_SIMULATED_DRIVER="../lib/$<TARGET_FILE_NAME:gcnkit_sim>")
add_dependencies(gcnkit gcnkit_sim)
add_executable(gcnkit::gcnkit ALIAS gcnkit)
