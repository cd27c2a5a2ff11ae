# libFuzzer programs, which scripts/sanitize builds with clang. An Error is a fine outcome; anything else is a finding.
foreach(subject code_object commands formula npy packets source)
  add_executable(fuzz_${subject} ${subject}.cpp)
  target_include_directories(fuzz_${subject} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_options(fuzz_${subject} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${subject} PRIVATE gcnkit::asm fmt::fmt)
endforeach()

target_link_libraries(fuzz_commands PRIVATE gcnkit::runtime)
target_link_libraries(fuzz_packets PRIVATE gcnkit_driver gcnkit::runtime)
target_include_directories(fuzz_packets SYSTEM PRIVATE $<TARGET_PROPERTY:gcnkit_driver,INCLUDE_DIRECTORIES>)

# The whole runtime is slow to build with sanitizers.
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
set(npy_sources ${runtime}/core/scalar.cpp ${runtime}/npy/header.cpp ${runtime}/npy/npy.cpp)
target_sources(fuzz_npy PRIVATE ${npy_sources})
set_source_files_properties(${npy_sources} PROPERTIES UNITY_GROUP fuzz)
target_include_directories(fuzz_npy PRIVATE ${runtime}/include)

file(GLOB parser_sources ${PROJECT_SOURCE_DIR}/stencil/formula/*.cpp)
target_sources(fuzz_formula PRIVATE ${parser_sources})
