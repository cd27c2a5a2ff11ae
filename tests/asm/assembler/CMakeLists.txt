gcnkit_test(assembler_test
  SOURCES language_test.cpp short_form_test.cpp
  LIBRARIES gcnkit::asm
)
