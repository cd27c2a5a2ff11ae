gcnkit_test(model_test SOURCES clock_test.cpp commands_test.cpp pairs_test.cpp rates_test.cpp sampling_test.cpp
  LIBRARIES gcnkit_sandbox gcnkit::runtime)
gcnkit_link_llvm(model_test support)
