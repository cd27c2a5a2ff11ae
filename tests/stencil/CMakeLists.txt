find_package(GIF REQUIRED)
find_package(PNG REQUIRED)

gcnkit_test(stencil_test
  SOURCES formula_test.cpp random_formula.cpp random_test.cpp ranks_test.cpp survey_test.cpp wave_solver_test.cpp
  LIBRARIES gcnkit_shared
)
gcnkit_test(stencil_programs_test
  SOURCES stencil_command_test.cpp wave_program_test.cpp
  LIBRARIES gcnkit_sandbox GIF::GIF PNG::PNG
)
target_compile_definitions(stencil_programs_test PRIVATE GCNKIT_EXAMPLES="${PROJECT_SOURCE_DIR}/samples/stencils")
