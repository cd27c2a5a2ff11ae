// The files in which KFD describes the machine: node 0 is the host, and node 1 the GPU.
#pragma once

#include <map>
#include <string>

#include "emulator/driver/model.hpp"

namespace gcnkit::sim {

/// Their texts, by their paths within the topology's directory.
std::map<std::string, std::string> topology_files(const Model& model);

}  // namespace gcnkit::sim
