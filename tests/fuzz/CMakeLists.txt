# libFuzzer programs, which scripts/sanitize builds with clang. An Error is a fine outcome; anything else is a finding.
foreach(subject code_object npy source)
  add_executable(fuzz_${subject} ${subject}.cpp)
  target_include_directories(fuzz_${subject} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_options(fuzz_${subject} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_code_object PRIVATE gcnkit::asm)
target_link_libraries(fuzz_npy PRIVATE gcnkit::runtime)
target_link_libraries(fuzz_source PRIVATE gcnkit::asm)
