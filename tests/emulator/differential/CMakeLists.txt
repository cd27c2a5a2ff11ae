gcnkit_test(differential_test
  SOURCES batches_test.cpp compiler_faults_test.cpp differential_test.cpp flush_test.cpp generator.cpp
          memory_instructions.cpp opencl_test.cpp operations.cpp other_hosts_test.cpp real_parts_test.cpp
          scattered_test.cpp shifts_test.cpp tearing_test.cpp vector_instructions.cpp walks_test.cpp
  LIBRARIES gcnkit::runtime
)
gcnkit_link_llvm(differential_test core support)
