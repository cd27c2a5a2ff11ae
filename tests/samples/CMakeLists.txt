gcnkit_test(solver_test SOURCES solver_test.cpp LIBRARIES wave_solver)
gcnkit_test(kernels_test SOURCES kernels_test.cpp LIBRARIES gcnkit_samples)
gcnkit_embed(kernels_test includes_source includes.s)
