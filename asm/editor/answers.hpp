// The answers to an editor's questions, each in the file of its name.
#pragma once

#include <optional>
#include <vector>

#include <gcnkit/language_server.hpp>

#include "asm/editor/workspace.hpp"

namespace gcnkit::editor {

std::vector<lsp::Diagnostic> diagnostics(const View& view);
std::optional<lsp::Hover> hover(const View& view, lsp::Position position, const CostText& cost_of);
lsp::CompletionList completion(const View& view, lsp::Position position);

// navigation.cpp
std::vector<lsp::Location> definition(const View& view, lsp::Position position);
std::vector<lsp::DocumentSymbol> outline(const View& view);

}  // namespace gcnkit::editor
