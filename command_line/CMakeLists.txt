find_package(CLI11 REQUIRED)

# It stays out of libgcnkit.so, which neither prints nor handles signals.
gcnkit_library(gcnkit_command_line)
gcnkit_folders(gcnkit_command_line .)
add_library(gcnkit::command_line ALIAS gcnkit_command_line)
set_target_properties(gcnkit_command_line PROPERTIES EXPORT_NAME command_line)
target_compile_definitions(gcnkit_command_line PRIVATE GCNKIT_VERSION="${PROJECT_VERSION}")
target_compile_options(gcnkit_command_line PRIVATE -O1)  # half the time to compile
target_include_directories(gcnkit_command_line PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gcnkit_command_line PUBLIC gcnkit_shared PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_link_options(gcnkit_command_line INTERFACE -pthread)  # glibc has its threads apart before 2.34
