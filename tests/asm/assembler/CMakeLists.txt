gcnkit_test(assembler_test
  SOURCES language_test.cpp limits_test.cpp peers_test.cpp short_form_test.cpp
  LIBRARIES gcnkit_sandbox gcnkit::asm
)
target_compile_definitions(assembler_test PRIVATE LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")

# The short form's code, run on `cpu`.
gcnkit_test(short_form_run_test SOURCES allocation_test.cpp translation_test.cpp LIBRARIES gcnkit::runtime)
gcnkit_test(functions_test SOURCES functions_test.cpp LIBRARIES gcnkit::runtime)
