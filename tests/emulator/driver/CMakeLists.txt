gcnkit_test(exec_test SOURCES current_rocm_test.cpp exec_test.cpp files_test.cpp LIBRARIES gcnkit_sandbox)
target_compile_definitions(exec_test PRIVATE
  GCNKIT_HIP_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}" GCNKIT_CURRENT_ROCM="${PROJECT_BINARY_DIR}/rocm")
gcnkit_test(ioctl_test SOURCES ioctl_test.cpp LIBRARIES gcnkit::runtime LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --)
target_include_directories(ioctl_test SYSTEM PRIVATE $<TARGET_PROPERTY:gcnkit_sim,INCLUDE_DIRECTORIES>)

gcnkit_test(packet_test SOURCES queue_test.cpp pm4_test.cpp sdma_test.cpp sync_test.cpp LIBRARIES gcnkit::runtime
  LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 -mcpu=gfx90a --)
target_include_directories(packet_test SYSTEM PRIVATE $<TARGET_PROPERTY:gcnkit_sim,INCLUDE_DIRECTORIES>)
# Each of these has another version of the copy engine.
add_test(NAME packet_test_gfx900 COMMAND gcnkit exec --cus 4 --kfd 1.11 -- $<TARGET_FILE:packet_test> --gtest_brief=1)
foreach(gpu gfx701 gfx803)
  add_test(NAME packet_test_${gpu}
    COMMAND gcnkit exec -mcpu=${gpu} -- $<TARGET_FILE:packet_test> --gtest_brief=1 --gtest_filter=Sdma.*:Pm4.*)
endforeach()
set_tests_properties(packet_test_gfx701 packet_test_gfx803 packet_test_gfx900
  PROPERTIES TIMEOUT 600 ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)

gcnkit_test(gpus_test SOURCES gpus_test.cpp LIBRARIES gcnkit_sandbox gcnkit_amd_headers gcnkit::stencil
  LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --gpus 2 --memory 256 --)

add_subdirectory(mesa)
