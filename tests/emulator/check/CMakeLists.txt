gcnkit_test(check_test SOURCES cases_test.cpp mutants.cpp orderings_test.cpp pitfalls_test.cpp programs_test.cpp
  shipped.cpp shipped_test.cpp
  LIBRARIES gcnkit_sandbox gcnkit::runtime)
target_compile_definitions(check_test PRIVATE GCNKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
