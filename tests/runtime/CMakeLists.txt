gcnkit_test(runtime_test SOURCES buffer_test.cpp error_codes_test.cpp launch_test.cpp LIBRARIES gcnkit::runtime)
target_compile_definitions(runtime_test PRIVATE GCNKIT_KERNELS="${PROJECT_SOURCE_DIR}/kernels")

add_subdirectory(amd)
