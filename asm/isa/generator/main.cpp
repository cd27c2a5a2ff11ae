// Writes the decoder's table as C++, so that decoding needs neither LLVM nor any time to start.
#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/os.h>

#include "asm/isa/generator/layout.hpp"

namespace gcnkit::isa::generator {
namespace {

/// Numbers distinct pieces of text in the order of their arrival.
class Pool {
 public:
  unsigned add(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }
  const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::map<std::string, unsigned> numbers_;
  std::vector<std::string> texts_;
};

std::string form_text(const Form& form, Pool& fields) {
  std::vector<std::string> names;
  for (const Field& field : form.fields()) {
    const unsigned number = fields.add(fmt::format("Slot{{{}}}, Field::Kind{{{}}}, {}, {}, {}, {}, Type{{{}}}, {}",
                                                   int(field.slot), int(field.kind), field.shift, field.width,
                                                   field.bank_bit, field.dwords, int(field.type), field.accepts));
    names.push_back(fmt::format("field{}", number));
  }
  return fmt::format("{{{:#x}, {:#x}, {}, {}, Suffix{{{}}}, {}, {{{}}}}}", form.fixed, form.free, form.opcode,
                     form.size, int(form.suffix), form.field_count, fmt::join(names, ", "));
}

std::string traits_text(const EnumSet<Trait>& traits) {
  std::string text;
  for (int trait = 0; trait < int(Trait::count); ++trait) {
    if (traits.contains(Trait(trait))) text += fmt::format("Trait{{{}}},", trait);
  }
  return text;
}

class Table {
 public:
  void add(const Processor& processor, std::vector<Row> rows) {
    const auto key = [&](const Row& row) { return key_of(row.form.fixed, row.encoding, processor); };
    // The decoder takes the first form that fits, so those that fix more variant bits come first.
    std::ranges::stable_sort(rows, {}, [&](const Row& row) {
      const auto address = std::ranges::find(row.form.field_array, Slot::vaddr, &Field::slot);
      return std::tuple(key(row), std::popcount(row.form.free & variant_bits(row.encoding, processor)),
                        address == row.form.field_array.end() ? 0 : address->dwords);
    });
    std::vector<unsigned> starts, forms;
    // Image instructions repeat for each length of address, which is not encoded. The least is kept.
    std::set<uint64_t> seen;
    for (Row& row : rows) {
      if (row.encoding == Encoding::mimg && !seen.insert(row.form.fixed).second) continue;
      starts.resize(key(row) + 1, forms.size());
      row.form.opcode = opcodes_.add(fmt::format(R"("{}", "{}")", row.mnemonic, row.name));
      traits_[row.form.opcode] = traits_[row.form.opcode] + row.traits;
      flows_[row.form.opcode] = flow_of(row.name);
      forms.push_back(forms_.add(form_text(row.form, fields_)));
    }
    starts.resize(first_keys.back() + 1, forms.size());
    indices_.push_back(fmt::format("{{list{}, list{}}}", lists_.add(fmt::to_string(fmt::join(starts, ","))),
                                   lists_.add(fmt::to_string(fmt::join(forms, ",")))));
  }

  void write(const char* path) const {
    auto file = fmt::output_file(path);
    file.print("#include \"asm/isa/form.hpp\"\nnamespace gcnkit::isa {{\nconstexpr Opcode opcode_rows[] = {{\n");
    for (unsigned i = 0; const auto& text : opcodes_.texts()) {
      file.print("{{{}, {}, Flow{{{}}}, {{{}}}}},\n", text, i, int(flows_.at(i)), traits_text(traits_.at(i)));
      ++i;
    }
    file.print("}};\nconstexpr std::span<const Opcode> opcode_table = opcode_rows;\n");
    for (unsigned i = 0; const auto& text : fields_.texts()) file.print("constexpr Field field{}{{{}}};\n", i++, text);
    file.print("constexpr Form form_table[] = {{\n{}}};\n", fmt::join(forms_.texts(), ",\n"));
    for (unsigned i = 0; const auto& text : lists_.texts()) {
      file.print("constexpr uint16_t list{}[] = {{{}}};\n", i++, text);
    }
    file.print("constexpr FormIndex form_indices[] = {{{}}};\n}}\n", fmt::join(indices_, ", "));
  }

 private:
  Pool opcodes_, fields_, forms_, lists_;
  std::map<unsigned, EnumSet<Trait>> traits_;
  std::map<unsigned, Flow> flows_;
  std::vector<std::string> indices_;
};

/// Most processors have just the instructions of their generation, and one survey serves them all.
std::string instruction_set(const Processor& processor) {
  return has(processor, Feature::own_opcodes) ? std::string(processor.name) : std::to_string(processor.generation);
}

}  // namespace
}  // namespace gcnkit::isa::generator

int main(int argc, char** argv) try {
  using namespace gcnkit::isa::generator;
  if (argc != 2) throw std::runtime_error("usage: gcnkit-isa-generator OUTPUT");
  Table table;
  std::map<std::string, std::vector<Row>> surveys;
  for (const gcnkit::Processor& processor : gcnkit::processors()) {
    std::vector<Row>& rows = surveys[instruction_set(processor)];
    if (rows.empty()) {
      for (const SurveyedForm& form : survey(processor)) rows.push_back(lay_out(processor, form));
    }
    table.add(processor, rows);
  }
  table.write(argv[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
