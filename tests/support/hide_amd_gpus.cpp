// Every test program has this file. A test that hangs a real AMD GPU can take the desktop with it, so neither the
// program nor its children may open one. Only `gcnkit exec` and the tests that run under it undo this.
#include <cstdlib>

#include <gcnkit/device.hpp>

namespace {

/// The priority puts it before the program's static initialisers.
[[gnu::constructor(101)]] void hide_amd_gpus() { setenv(gcnkit::hide_amd_gpus_variable, "1", 1); }

}  // namespace
