find_package(CLI11 REQUIRED)

# What `gcnkit` shares with the samples.
gcnkit_library(gcnkit_command_line
  command.cpp
  source_options.cpp
)
target_compile_definitions(gcnkit_command_line PRIVATE GCNKIT_VERSION="${PROJECT_VERSION}")
target_include_directories(gcnkit_command_line INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(gcnkit_command_line PUBLIC gcnkit::asm PRIVATE CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O1)  # half the time to compile

gcnkit_program(gcnkit
  as.cpp
  dis.cpp
  main.cpp
)
target_link_libraries(gcnkit PRIVATE gcnkit_command_line)
add_executable(gcnkit::gcnkit ALIAS gcnkit)
