// What a name means at a line, worked out from an index as the assembler's own scopes would.
#pragma once

#include <vector>

#include "asm/editor/workspace.hpp"

namespace gcnkit::editor {

using Definition = SourceIndex::Definition;

/// The numbers of a line's readings. Lines count from 0, as the protocol's do.
std::vector<size_t> readings_of(const View& view, int line);

/// One definition for each different thing that a word of a line means. There are several in a macro or a repetition.
std::vector<const Definition*> resolve(const View& view, int line, std::string_view word);

/// The definitions that a statement at this line could use, one for each name.
std::vector<const Definition*> visible_names(const View& view, int line);

/// The line that spells a defined name. For one that a macro was given, that is the call.
as::Place place_of_name(const View& view, const Definition& definition);

/// What a name stands for, such as "v[4:7]" or "1024 (0x400)".
std::string value_text(const Definition& definition);

}  // namespace gcnkit::editor
