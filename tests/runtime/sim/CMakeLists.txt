gcnkit_test(exec_test SOURCES exec_test.cpp LIBRARIES gcnkit_sandbox)
target_compile_definitions(exec_test PRIVATE GCNKIT_HIP_PROGRAM="${CMAKE_CURRENT_SOURCE_DIR}/program.hip")
gcnkit_test(driver_test SOURCES driver_test.cpp LIBRARIES gcnkit_sandbox gcnkit::runtime gcnkit_amd_headers
  LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --)
gcnkit_test(ioctl_test SOURCES ioctl_test.cpp LIBRARIES gcnkit::runtime LAUNCHER $<TARGET_FILE:gcnkit> exec --cus 4 --)
target_include_directories(ioctl_test SYSTEM PRIVATE $<TARGET_PROPERTY:gcnkit_sim,INCLUDE_DIRECTORIES>)
