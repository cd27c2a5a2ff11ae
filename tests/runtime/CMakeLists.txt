
# scripts/piglit runs this.
gcnkit_program(piglit_runner piglit/cases.cpp piglit/main.cpp)
target_include_directories(piglit_runner PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(piglit_runner PRIVATE -O0)
target_link_libraries(piglit_runner PRIVATE gcnkit::runtime)
