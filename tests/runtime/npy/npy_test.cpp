#include <algorithm>
#include <numeric>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::string_literals;

class Npy : public Sandbox {
 protected:
  NpyReader open(const std::string& contents) const {
    write("a.npy", contents);
    return NpyReader(path("a.npy"));
  }

  std::vector<float> floats_in(const std::string& contents) const {
    NpyReader reader = open(contents);
    std::vector<float> values(reader.layout().size());
    reader.read_floats(0, values);
    return values;
  }
};

TEST_F(Npy, ReadsEveryTypeInEitherByteOrderAndEveryVersion) {
  const struct {
    std::string code;
    std::string little_endian;
    float value;
  } cases[] = {{"b1", "\x01", 1},
               {"i1", "\xfe", -2},
               {"u1", "\xfe", 254},
               {"i2", "\xfe\xff", -2},
               {"u2", "\xfe\xff", 65534},
               {"i4", "\xfe\xff\xff\xff", -2},
               {"u4", "\0\0\0\x80"s, 0x1p31F},
               {"i8", bytes_of<int64_t>({-2}), -2},
               {"u8", bytes_of<uint64_t>({1ULL << 63}), 0x1p63F},
               {"f2", "\0\xc1"s, -2.5F},
               {"f4", bytes_of<float>({0.1F}), 0.1F},
               {"f8", bytes_of<double>({0.1}), 0.1F}};
  for (const auto& [code, bytes, value] : cases) {
    for (int version = 1; version <= 3; ++version) {
      const std::string reversed(bytes.rbegin(), bytes.rend());
      EXPECT_THAT(floats_in(npy_file("<" + code, "(1,)", bytes, false, version)), ElementsAre(value)) << code;
      EXPECT_THAT(floats_in(npy_file(">" + code, "()", reversed, false, version)), ElementsAre(value)) << code;
    }
  }
}

TEST_F(Npy, GivesFortranOrderAsCOrder) {
  // Element (i, j, k) holds the digits ijk.
  const std::vector<int16_t> stored{0, 100, 10, 110, 20, 120, 1, 101, 11, 111, 21, 121};
  EXPECT_THAT(floats_in(npy_file("<i2", "(2, 3, 2)", bytes_of(stored), true)),
              ElementsAre(0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121));
  EXPECT_THAT(floats_in(npy_file("<c8", "(2, 2)", bytes_of<float>({1, -1, 3, -3, 2, -2, 4, -4}), true)),
              ElementsAre(1, -1, 2, -2, 3, -3, 4, -4));
  EXPECT_THAT(floats_in(npy_file("<f4", "(0, 5)", "", true)), ElementsAre());
}

TEST_F(Npy, TransposesAFileThatIsLargerThanItsWindow) {
  constexpr uint64_t height = 2200;
  constexpr uint64_t width = 2000;
  std::vector<uint64_t> stored(height * width);
  for (uint64_t i = 0; i < stored.size(); ++i) stored[i] = i % height * width + i / height;
  NpyReader reader = open(npy_file("<u8", "(2200, 2000)", bytes_of(stored), true));
  for (const uint64_t first : {0, 4'150'000, 7}) {
    std::vector<uint64_t> values(100'000);
    std::vector<uint64_t> expected(values.size());
    std::iota(expected.begin(), expected.end(), first);
    reader.read_bytes(first, std::as_writable_bytes(std::span(values)));
    EXPECT_TRUE(values == expected) << first;
  }
}

TEST_F(Npy, NamesWhatIsWrongWithAFile) {
  const std::string good = npy_file("<f4", "(2,)", "12345678");
  const std::pair<std::string, std::string> cases[] = {
      {"", "not a .npy file"},
      {"PK\3\4......", ".npz"},
      {npy_file("<f4", "(2,)", "1234"), "cut short: 4 of 8 bytes"},
      {npy_file("<f4", "(2,)", "", false, 4), "version is 4"},
      {npy_file("<U3", "(2,)", ""), "\"<U3\""},
      {npy_file("|O", "(2,)", ""), "\"|O\""},
      {npy_file("<f4", "(-1,)", ""), "the length of an axis"},
      {npy_file("<f4", "(4294967296, 4294967296)", ""), "too large"},
      {npy_file("<f4", "(2,), 'shape': (2,)", ""), "unexpected key"},
      {"\x93NUMPY\1\0\x0b\0{'descr': ["s, "records"},
      {"\x93NUMPY\1\0\2\0{}"s, "lacks"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "claims"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { open(entry.first); }, ThrowsMessage<Error>(AllOf(HasSubstr("a.npy"), HasSubstr(entry.second))));
  }
  for (size_t size = 0; size < good.size(); ++size) EXPECT_THROW(open(good.substr(0, size)), Error) << size;
  std::vector<float> too_many(2);
  EXPECT_THROW(open(good).read_floats(1, too_many), Error);
}

TEST_F(Npy, ErrorsCarryTheirCodes) {
  EXPECT_THAT([&] { NpyReader(path("missing.npy")).layout(); }, throws_code(ErrorCode::file));
  EXPECT_THAT([&] { open("not an array"); }, throws_code(ErrorCode::bad_format));
  EXPECT_THAT([&] { open(npy_file("<f4", "(2,)", "1234")); }, throws_code(ErrorCode::bad_format));
  EXPECT_THAT([&] { open(npy_file("<U3", "(2,)", "")); }, throws_code(ErrorCode::unsupported));
}

TEST_F(Npy, WritesWhatNumPyWritesOrNothing) {
  const std::vector<uint16_t> values{1, 2, 3};
  for (const uint64_t length : {4, 3}) {
    EXPECT_THAT(files(), ElementsAre());
    NpyWriter writer(path("b.npy"), {ScalarType::u16, {length}});
    writer.write(std::as_bytes(std::span(values)));
    if (length == values.size()) {
      writer.commit();
    } else {
      EXPECT_THROW(writer.commit(), Error);
    }
  }
  EXPECT_EQ(read("b.npy"), npy_file("<u2", "(3,)", bytes_of(values)));
}

}  // namespace
}  // namespace gcnkit::test
