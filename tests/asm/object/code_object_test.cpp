#include <gcnkit/code_object.hpp>

#include <elf.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include <gmock/gmock.h>

#include <gcnkit/disassemble.hpp>
#include <gcnkit/files.hpp>

#include "asm/object/elf_reader.hpp"
#include "tests/asm/machine_code.hpp"

namespace gcnkit::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

const CodeObject& from_clang() {
  static const CodeObject object = CodeObject::read(GCNKIT_CLANG_OBJECT);
  return object;
}

TEST(CodeObject, ReadsWhatClangWrites) {
  EXPECT_EQ(from_clang().version(), 6U);
  EXPECT_EQ(from_clang().target().id(), "gfx906:xnack-");
  const KernelInfo& kernel = from_clang().kernel("pick");
  ASSERT_GE(kernel.arguments.size(), 3U);
  EXPECT_EQ(kernel.arguments[0].kind, ArgumentInfo::Kind::buffer);
  EXPECT_EQ(kernel.arguments[1].kind, ArgumentInfo::Kind::dynamic_lds);
  EXPECT_EQ(kernel.arguments[2].offset, 12U);
  EXPECT_EQ(kernel.required_group, (std::array<uint32_t, 3>{64, 2, 1}));
  EXPECT_THAT(from_clang().source_location(kernel.entry_address)->file, HasSubstr("two_kernels.cl"));
  EXPECT_FALSE(from_clang().source_location(kernel.descriptor_address));
  EXPECT_THAT([] { from_clang().kernel(); }, ThrowsMessage<Error>(HasSubstr("pick, clear")));
}

TEST(CodeObject, RelocatesItsImage) {
  const RelocationInfo& pointer = from_clang().relocations().front();
  uint64_t value = 0;
  std::memcpy(&value, &from_clang().image_at(0x7000'0000'0000)[pointer.place], sizeof value);
  EXPECT_EQ(value, 0x7000'0000'0000 + pointer.address);
}

TEST(CodeObject, ItsErrorsCarryACode) {
  const auto throws = [](ErrorCode code) { return testing::Throws<Error>(testing::Property(&Error::code, code)); };
  EXPECT_THAT([] { CodeObject::read("/no/such/file"); }, throws(ErrorCode::file));
  EXPECT_THAT([] { CodeObject(Bytes(100)); }, throws(ErrorCode::bad_format));
  EXPECT_THAT([] { assemble("s_nonsense"); }, throws(ErrorCode::source));
  EXPECT_THAT([] { Target::parse("gfx1030"); }, throws(ErrorCode::unsupported));
  EXPECT_THAT([] { assemble(".kernel k\n.end_kernel").kernel("other"); }, throws(ErrorCode::invalid_argument));
}

TEST(CodeObject, RefusesEveryTruncation) {
  const auto bytes = from_clang().bytes();
  for (size_t size = 0; size < bytes.size(); size += 7) {
    EXPECT_THAT([&] { CodeObject(Bytes(bytes.begin(), bytes.begin() + size), "cut.co"); },
                ThrowsMessage<Error>(HasSubstr("cut.co: ")));
  }
}

TEST(CodeObject, RefusesAnEntryThatTheHardwareCannotStartAt) {
  const KernelDescriptor& descriptor = from_clang().kernel("pick").descriptor;
  Bytes bytes(from_clang().bytes().begin(), from_clang().bytes().end());
  const auto stored = std::ranges::search(bytes, std::as_bytes(std::span(&descriptor, 1)));
  ASSERT_FALSE(stored.empty());
  stored[offsetof(KernelDescriptor, kernel_code_entry_byte_offset)] |= std::byte{4};
  EXPECT_THAT([&] { CodeObject{bytes}; }, ThrowsMessage<Error>(HasSubstr("multiple of 256")));
}

TEST(CodeObject, RefusesTablesThatRepeatTheirEntries) {
  const CodeObject sound = assemble(".rept 50000\n a\\+: .long 0\n .endr");
  Bytes bytes(sound.bytes().begin(), sound.bytes().end());
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), &bytes[header.e_shoff], sections.size() * sizeof(Elf64_Shdr));
  sections.insert(sections.end(), 1000,
                  Elf64_Shdr(*std::ranges::find(sections, uint32_t{SHT_SYMTAB}, &Elf64_Shdr::sh_type)));
  header.e_shnum = sections.size();
  std::memcpy(bytes.data(), &header, sizeof header);
  bytes.resize(header.e_shoff);
  std::ranges::copy(std::as_bytes(std::span(sections)), std::back_inserter(bytes));
  Budget budget(32 << 20);
  Claim memory(budget);
  EXPECT_EQ(object::read_elf(sound.bytes(), memory).symbols.size(), 50000U);
  EXPECT_THROW(object::read_elf(bytes, memory), OverBudget);
}

TEST(CodeObject, ADwarfBlockMayClaimAnyLength) {
  Bytes bytes(from_clang().bytes().begin(), from_clang().bytes().end());
  Budget budget;
  Claim memory(budget);
  const object::Elf elf = object::read_elf(bytes, memory);
  const auto overwrite = [&](const char* section, size_t offset, const std::string& hex) {
    std::ranges::copy(from_hex(hex), bytes.begin() + (&elf.debug_sections.at(section)[offset] - bytes.data()));
  };
  const auto has_line = [&] { return CodeObject(bytes).source_location(from_clang().kernel("pick").entry_address); };
  const std::string terabytes = "ffffffffffff01";
  // A unit whose entry is a block and a number, and then a list of two directories that are blocks.
  overwrite("debug_abbrev", 0, "0111000209030f000000");
  overwrite("debug_info", 12, "01" + terabytes);
  EXPECT_TRUE(has_line());
  overwrite("debug_line", 30, "01010902" + terabytes);
  EXPECT_FALSE(has_line());
}

TEST(CodeObject, DamageIsAnErrorOrHarmless) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Bytes bytes(from_clang().bytes().begin(), from_clang().bytes().end());
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    try {
      const CodeObject object(std::move(bytes));
      if (object.image().size() > 1 << 20) continue;
      EXPECT_THAT(disassemble(object, {.source_lines = true}), HasSubstr(".amdgcn_target"));
      EXPECT_EQ(object.image_at(0).size(), object.image().size());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Files, AWriteIsWholeOrNothing) {
  const fs::path folder = fs::path(testing::TempDir()) / ("gcnkit-files-" + std::to_string(::getpid()));
  fs::create_directories(folder);
  const Bytes first = from_hex("0102"), second = from_hex("030405");
  write_file(folder / "file", first);
  fs::create_symlink("file", folder / "link");
  write_file(folder / "link", second);
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "file"), second);
  EXPECT_THAT([&] { write_file(folder / "missing" / "file", first); }, ThrowsMessage<Error>(HasSubstr("missing/file")));
  EXPECT_THAT([&] { write_file("/dev/full", first); }, ThrowsMessage<Error>(HasSubstr("No space")));
  EXPECT_THAT([&] { read_file(folder); }, ThrowsMessage<Error>(HasSubstr("directory")));
  EXPECT_EQ(fs::remove_all(folder), 3U);  // no temporary file is left
}

}  // namespace
}  // namespace gcnkit::test
