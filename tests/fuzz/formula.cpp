// The parser of stencil formulas. What it accepts must be a sound graph, and what it refuses must get a caret.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <gcnkit/error.hpp>

#include "stencil/formula/parser.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  using namespace gcnkit::schedules;
  const Update update = gcnkit::stencil::detail::parse_formula({reinterpret_cast<const char*>(data), size}, "f").update;
  for (NodeId id = 0; id < update.nodes.size(); ++id) {
    const Node& node = update.nodes[id];
    if (std::ranges::any_of(node.operands, [id](NodeId operand) { return operand >= id; })) std::abort();
    if (node.operation == Operation::read && node.field >= update.fields.size()) std::abort();
  }
  if (std::ranges::max(update.reach()) > max_reach) std::abort();
  return 0;
} catch (const gcnkit::SourceError& error) {
  const std::string_view message = error.what();
  if (!message.starts_with("f:") || !message.ends_with("^\n")) std::abort();
  return 0;
}
