#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

#include <gcnkit/assemble.hpp>

namespace gcnkit {

/// What an instruction costs on a processor, in words. It is empty if that is not known.
using CostText = std::function<std::string(const Processor&, std::string_view mnemonic)>;

/// Serves an editor by the Language Server Protocol, until it leaves. Nothing may have been read from `input` yet.
/// Sources are assembled with `options`, whose target serves those that name none. Returns whether the editor asked for
/// the end, as the protocol demands.
bool serve_language(std::FILE* input, int output, const AssembleOptions& options, const CostText& cost_of = {});

}  // namespace gcnkit
