gcnkit_test(differential_test
  SOURCES differential_test.cpp flush_test.cpp generator.cpp llvm_faults_test.cpp memory_instructions.cpp operations.cpp
          tearing_test.cpp vector_instructions.cpp
  LIBRARIES gcnkit::runtime
)
gcnkit_link_llvm(differential_test core support)
