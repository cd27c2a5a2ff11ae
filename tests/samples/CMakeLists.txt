gcnkit_test(solver_test SOURCES solver_test.cpp LIBRARIES wave_solver)
