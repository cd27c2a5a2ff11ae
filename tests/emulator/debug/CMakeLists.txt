gcnkit_test(debug_test SOURCES program_test.cpp session_test.cpp LIBRARIES gcnkit_sandbox gcnkit::runtime)
