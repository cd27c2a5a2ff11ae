#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include <gcnkit/disassemble.hpp>

#include "asm/isa/decode.hpp"
#include "asm/isa/form.hpp"
#include "tests/asm/machine_code.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

bool comes_back(const Bytes& code, const std::string& target, std::string* complaint = nullptr) {
  const std::string text = disassemble(code, Target::parse(target));
  try {
    if (machine_code(text, target) == code) return true;
    if (complaint != nullptr) *complaint = text + "gives other bytes";
  } catch (const Error& error) {
    if (complaint != nullptr) *complaint = error.what();
  }
  return false;
}

/// Tries many pieces at once, and one by one only to name those that fail.
void expect_all_come_back(const std::vector<Bytes>& pieces, const std::string& target) {
  constexpr size_t batch = 200, most_complaints = 40;
  std::set<std::string> named;
  for (size_t first = 0; first < pieces.size() && named.size() < most_complaints; first += batch) {
    const auto some = std::span(pieces).subspan(first, std::min(batch, pieces.size() - first));
    Bytes code;
    for (const Bytes& piece : some) code.insert(code.end(), piece.begin(), piece.end());
    std::string complaint;
    if (comes_back(code, target, &complaint)) continue;
    if (std::ranges::all_of(some, [&](const Bytes& piece) { return comes_back(piece, target); })) FAIL() << complaint;
    for (const Bytes& piece : some) {
      const std::string text = disassemble(piece, Target::parse(target), {.addresses = true});
      if (named.contains(text.substr(0, 9)) || comes_back(piece, target, &complaint)) continue;
      named.insert(text.substr(0, 9));
      ADD_FAILURE() << target << text << complaint.substr(0, complaint.find('\n'));
    }
  }
}

/// An instance of a form with random operands, in which the unusual operand numbers are common.
uint64_t random_words(const isa::Form& form, std::mt19937_64& random) {
  constexpr uint32_t unusual[] = {0,   102, 103, 104, 106, 107, 108, 110, 112, 124, 125, 126, 127, 128,
                                  193, 235, 239, 240, 242, 248, 251, 253, 254, 255, 255, 255, 256};
  constexpr uint32_t literals[] = {0,          64,         65,         0xffffffff, 0xffff,    0x3c00,
                                   0x3f800000, 0x3ff00000, 0x3e22f983, 0x3118,     0x3c003c00};
  uint64_t words = random();
  if (random() % 2 == 0) {
    words &= random();
    words &= random();
  }
  for (const isa::Field& field : form.fields()) {
    const uint64_t value =
        random() % 4 == 0 ? unusual[random() % std::size(unusual)] : (random() | 256) & ~(random() % 4);
    const uint64_t mask = isa::bit_range(field.shift, field.width);
    words = (words & ~mask) | (value << field.shift & mask);
  }
  words = form.fixed | (words & form.free);
  if (form.size == 4) words |= (random() % 2 == 0 ? literals[random() % std::size(literals)] : random()) << 32;
  return random() % 16 == 0 ? words ^ uint64_t{1} << random() % 64 : words;
}

/// The same as bytes, with a random prefix where the form has one.
Bytes random_instance(const isa::Form& form, std::mt19937_64& random) {
  std::vector<uint64_t> words{random_words(form, random)};
  if (form.size == 16) {
    constexpr uint64_t prefix = 0xd3ac0000, scales_and_bytes = 0x1803ffff00001800;
    words.insert(words.begin(), prefix | (random() & (random() % 16 == 0 ? ~0xffff0000UL : scales_and_bytes)));
  }
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

class EveryProcessor : public Sandbox, public testing::WithParamInterface<std::string> {};

TEST_P(EveryProcessor, RandomInstancesOfEveryFormComeBack) {
  const char* asked = std::getenv("GCNKIT_TEST_ROUNDS");
  const Processor& processor = *Target::parse(GetParam()).processor;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<Bytes> pieces;
  size_t as_text = 0;
  for (const isa::Form* form : isa::forms(processor)) {
    for (int round = asked != nullptr ? std::stoi(asked) : 6; round > 0; --round) {
      Bytes& piece = pieces.emplace_back(random_instance(*form, random));
      const auto instruction = isa::decode(processor, piece, 0);
      piece.resize(instruction ? instruction->size : 4);
      if (!instruction) piece.resize(8);  // so that the next piece is not taken for its second word
      as_text += disassemble(piece, Target::parse(GetParam())).find(".long") == std::string::npos ? 1 : 0;
    }
  }
  EXPECT_GT(as_text, pieces.size() / 4);
  expect_all_come_back(pieces, GetParam());
}

TEST_P(EveryProcessor, EveryFormHasText) {
  const Target target = Target::parse(GetParam());
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const isa::Form* form : isa::forms(*target.processor)) {
    bool has_text = false;
    for (int attempt = 0; attempt < 20000 && !has_text; ++attempt) {
      has_text = !disassemble(random_instance(*form, random), target).starts_with("  .long");
    }
    EXPECT_TRUE(has_text) << isa::opcodes()[form->opcode].mnemonic << ' ' << std::hex << form->fixed;
  }
}

// The decoder's table and the printer are ours, so llvm-mc is an independent reader of the text.
TEST_P(EveryProcessor, EveryFormIsEncodedAsLlvmHasIt) {
  const Target target = Target::parse(GetParam());
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed)
  Bytes code;
  std::string text;
  for (const isa::Form* form : isa::forms(*target.processor)) {
    for (int attempt = 0, found = 0; attempt < 200 && found < 2; ++attempt) {
      const Bytes bytes = random_instance(*form, random);
      const auto instruction = isa::decode(*target.processor, bytes, 0);
      if (!instruction || instruction->has(Trait::branches)) continue;
      const auto piece = std::span(bytes).first(instruction->size);
      const std::string line = disassemble(piece, target);
      if (line.find(".long") != std::string::npos) continue;
      ++found;
      text += line;
      code.insert(code.end(), piece.begin(), piece.end());
    }
  }
  ASSERT_GT(code.size(), 10000U);
  const std::string llvm_mc = LLVM_TOOLS "/llvm-mc -triple=amdgcn-- -mcpu=" + GetParam();
  write("ours.s", text);
  output_of(llvm_mc + " -filetype=obj ours.s | " LLVM_TOOLS "/llvm-objcopy -O binary -j .text - theirs.bin");
  const std::string theirs = read("theirs.bin");
  const size_t same = std::ranges::mismatch(code, std::as_bytes(std::span(theirs))).in1 - code.begin();
  EXPECT_EQ(same, code.size()) << "llvm-mc gives other bytes at " << same;
}

INSTANTIATE_TEST_SUITE_P(Disassembler, EveryProcessor,
                         testing::Values("gfx600", "gfx701", "gfx803", "gfx810", "gfx900", "gfx906", "gfx908", "gfx90a",
                                         "gfx942", "gfx950"),
                         [](const auto& each) { return each.param; });

TEST(Disassembler, LlvmsEncodingsGoBothWays) {
  const std::filesystem::path folder = GCNKIT_SOURCE_DIR "/../shared/encodings";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no " << folder;
  for (const auto& [file, target] : {std::pair{"gfx6", "tahiti"},
                                     {"gfx7", "bonaire"},
                                     {"gfx8", "tonga"},
                                     {"gfx9", "gfx900"},
                                     {"gfx908", "gfx908"},
                                     {"gfx90a", "gfx90a"}}) {
    std::ifstream table(folder / (std::string(file) + ".tsv"));
    std::vector<Bytes> pieces;
    std::set<std::string> as_data;
    std::string source;
    Bytes all;
    for (std::string row; std::getline(table, row);) {
      const Bytes& piece = pieces.emplace_back(from_hex(row.substr(row.find('\t') + 1)));
      source += row.substr(0, row.find('\t')) + '\n';
      all.insert(all.end(), piece.begin(), piece.end());
      const std::string text = disassemble(piece, Target::parse(target));
      if (text.find(".long") != std::string::npos && as_data.insert(row.substr(0, 9)).second) {
        ADD_FAILURE() << target << ' ' << row << " is shown as" << text;
      }
    }
    ASSERT_GT(pieces.size(), 500U);
    EXPECT_TRUE(machine_code(source, target) == all) << file;
    expect_all_come_back(pieces, target);
  }
}

TEST(Disassembler, ShowsWhatIsNoInstructionAsData) {
  EXPECT_EQ(disassemble(from_hex("ff02007e"), {}), "  .long 0x7e0002ff\n");  // its literal is cut off
  EXPECT_THAT(disassemble(from_hex("040005d102ff0100"), {}), testing::StartsWith("  .long 0xd1050004\n"));
  EXPECT_EQ(disassemble(from_hex("000081bf01"), Target::parse("tahiti")), "  s_endpgm\n  .byte 0x1\n");
  EXPECT_EQ(disassemble({}, {}), "");
}

TEST(Disassembler, KeepsAGfx6KernelThatFillsItsSgprs) {
  for (const char* source :
       {".kernel k\n s_mov_b32 s5, vcc_lo\n .end_kernel",
        ".uax.uav9\n .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]\n s_mov_b32 s103, vcc_lo\n s_endpgm\n .end k"}) {
    const CodeObject first = assemble(source, {.target = Target::parse("tahiti")});
    const CodeObject second = assemble(disassemble(first));
    EXPECT_EQ(disassemble(second), disassemble(first));
    EXPECT_EQ(second.kernel().descriptor.compute_pgm_rsrc1, first.kernel().descriptor.compute_pgm_rsrc1);
    EXPECT_EQ(second.kernel().catalyst.has_value(), first.kernel().catalyst.has_value());
  }
}

TEST(Disassembler, LabelsBranchTargets) {
  EXPECT_EQ(disassemble(machine_code("top: s_cbranch_scc0 out\n s_branch top\n out: s_branch 100", "gfx900"), {}),
            ".L0:\n  s_cbranch_scc0 .L8\n  s_branch .L0\n.L8:\n  s_branch 100\n");
}

constexpr std::string_view object_with_data = R"(
  .globl k
  .p2align 8
k:
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, table@rel32@lo+8
  s_addc_u32 s5, s5, table@rel32@hi+16
  s_endpgm
  .rodata
  .amdhsa_kernel k
    .amdhsa_next_free_vgpr 9
    .amdhsa_next_free_sgpr 17
    .amdhsa_system_vgpr_workitem_id 1
    .amdhsa_compute_pgm_rsrc1 0x00af0c82
  .end_amdhsa_kernel
table: .long 1, 0x12345678
  .data
pointer: .quad table + 4
)";

TEST(Disassembler, KeepsDescriptorsAndReferencesToData) {
  for (const char* target : {"gfx600", "gfx803", "gfx906:xnack-"}) {
    const CodeObject first = assemble(object_with_data, {.target = Target::parse(target)});
    const std::string text = disassemble(first);
    const CodeObject second = assemble(text);
    EXPECT_EQ(second.target(), first.target());
    EXPECT_EQ(code_of(second), code_of(first)) << text;
    EXPECT_EQ(std::memcmp(&second.kernel().descriptor, &first.kernel().descriptor, sizeof(KernelDescriptor)), 0)
        << text;
    ASSERT_EQ(second.relocations().size(), 1U);
    EXPECT_EQ(second.image()[second.relocations()[0].address], std::byte{0x78});
    EXPECT_THAT(text, HasSubstr(".amdhsa_system_vgpr_workitem_id 1"));
  }
}

}  // namespace
}  // namespace gcnkit::test
