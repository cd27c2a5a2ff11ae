add_library(failing_rocr MODULE failing_rocr.cpp)
target_link_libraries(failing_rocr PRIVATE gcnkit_amd_headers)
set_target_properties(failing_rocr PROPERTIES
  OUTPUT_NAME hsa-runtime64 SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/failing_rocr)

gcnkit_test(amd_test SOURCES choice_test.cpp hangs_test.cpp sharing_test.cpp
  LIBRARIES gcnkit_sandbox gcnkit_amd_headers gcnkit::stencil LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --)
target_compile_definitions(amd_test PRIVATE GCNKIT_FAILING_ROCR="$<TARGET_FILE_DIR:failing_rocr>")
add_dependencies(amd_test failing_rocr)

gcnkit_test(driver_test SOURCES driver_test.cpp LIBRARIES gcnkit_sandbox gcnkit::runtime gcnkit_amd_headers
  LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --)
