// What can be learnt of a kernel from the memory that a runtime has loaded it into.
#pragma once

#include <string>

#include "emulator/lifter/program.hpp"

namespace gcnkit::sim {

/// Its symbol; empty if the loader has not kept the code object's headers.
std::string name_of_loaded_kernel(const lifter::Program& program);

/// Whether it is one with which ROCr, HIP or OpenCL copy, fill or prepare memory, and so no launch of the program's
/// own.
bool is_runtime_kernel(const lifter::Program& program);

}  // namespace gcnkit::sim
