// What the hardware drops without a word, and the notes on what gcnkit only assumes.
#include <numeric>

#include <gmock/gmock.h>

#include <gcnkit/assumptions.hpp>
#include <gcnkit/files.hpp>
#include <gcnkit/gcnkit.hpp>

namespace gcnkit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Verdict {
  std::vector<std::string> findings;
  std::vector<std::string> notes;
};

/// The kernel has four lanes, and two buffers in whose second dword n is 0x100 + n.
Verdict verdict_on(const CodeObject& code, std::string_view kernel) {
  const Device device = Device::open({.kind = DeviceKind::cpu, .target = code.target()});
  std::vector<uint32_t> memory(64);
  std::iota(memory.begin(), memory.end(), 0x100);
  Verdict verdict;
  const CheckOptions options{.on_doubt = [&](const Finding::Note& note) { verdict.notes.push_back(note.message); }};
  const std::vector<Argument> arguments{device.allocate<uint32_t>(4), device.upload(memory)};
  for (const Finding& finding : check(device.load(code).kernel(kernel), {.grid = {4}}, arguments, options)) {
    verdict.findings.push_back(to_string(finding));
  }
  return verdict;
}

/// The body starts with `at` at its lane's dword, `buffer` describing the second argument, and LDS written.
Verdict verdict_on(const char* target, const std::string& body) {
  const std::string source = R"(.kernel k
.args out: u32*, memory: u32*
.group 4
.lds words: u32[16]
.sgpr buffer[4], word
.vgpr at, x, y, quad[4]
  v_lshlrev_b32 at, 2, local_id_x
  ds_write2_b32 at, at, at offset1:4
  s_mov_b64 buffer[0:1], memory
  s_mov_b32 buffer[2], 256
  s_mov_b32 buffer[3], 0x27fac
)" + body + "\n global_store_dword at, x, out\n.end_kernel\n";
  return verdict_on(assemble(source, {.target = Target::parse(target)}), "k");
}

TEST(Pitfalls, AnAddressThatLosesItsLowBitsIsAFindingWhereItDoes) {
  struct Case {
    std::string body;
    const char* rounds;
    const char* does_not;
    std::string alignment;
  };
  for (const auto& [body, rounds, does_not, alignment] : {
           Case{"ds_read_b64 quad[0:1], at\n v_mov_b32 x, quad[0]", "gfx803", "gfx900", "8"},
           Case{"ds_write_b32 at, at offset:16\n v_mov_b32 y, 8\n ds_read_b128 quad, y\n v_mov_b32 x, quad[0]",
                "gfx701", "gfx90a", "16"},
           Case{"ds_read_u16 x, at offset:1", "gfx803", "gfx900", "2"},
           Case{"buffer_load_dword x, at, buffer, 1 offen", "gfx600", "gfx701", "4"},
           Case{"global_atomic_add x, at, at, memory offset:2 glc", "gfx900", nullptr, "4"},
           Case{"s_load_dword word, memory, 2\n v_mov_b32 x, word", "gfx900", nullptr, "4"},
       }) {
    EXPECT_THAT(verdict_on(rounds, body).findings, ElementsAre(HasSubstr("multiple of " + alignment + " [misaligned]")))
        << body;
    if (does_not == nullptr) continue;
    EXPECT_THAT(verdict_on(does_not, body).findings, IsEmpty()) << body;
  }
  EXPECT_THAT(verdict_on("gfx600", "v_mov_b32 y, -1\n buffer_load_dword x, y, buffer, 0 offen").findings, IsEmpty());
}

TEST(Pitfalls, ANegativeLdsBaseIsOutOfRangeOnGfx6) {
  const std::string body = "v_mov_b32 y, -4\n ds_read_b32 x, y offset:8";
  EXPECT_THAT(verdict_on("gfx600", body).findings, ElementsAre(HasSubstr("has -4 in its address register")));
  EXPECT_THAT(verdict_on("gfx701", body).findings, IsEmpty());
}

TEST(Pitfalls, AnUnboundDescriptorIsAFindingUnlessItIsSwitchedOff) {
  const std::string load = "\n buffer_load_dword x, at, buffer, 0 offen\n";
  const std::string other = ".sgpr other[4]\n s_mov_b64 other[0:1], memory\n s_mov_b32 other[2], 256\n";
  const std::string load_other = "\n buffer_load_dword x, at, other, 0 offen\n";
  for (const std::string& body : {other + "s_mov_b32 other[3], 0xfac" + load_other + load_other,
                                  load + "s_mov_b64 buffer[0:1], out\n s_mov_b32 buffer[3], 0" + load}) {
    EXPECT_THAT(verdict_on("gfx900", body).findings, ElementsAre(HasSubstr("[unbound-descriptor]"))) << body;
  }
  for (const std::string& body : {load + "s_mov_b32 buffer[3], 0" + load, "s_mov_b32 buffer[3], 0" + load,
                                  other + "s_cmp_eq_u32 0, 1\n s_cselect_b32 other[3], buffer[3], 0" + load_other,
                                  other + "s_mov_b64 other[0:1], 0\n s_mov_b64 other[2:3], 0" + load_other}) {
    EXPECT_THAT(verdict_on("gfx900", body).findings, IsEmpty()) << body;
  }
}

TEST(Pitfalls, EachProbeRestsOnItsAssumptionWhereverThatIsOpen) {
  for (const char* id : {"gfx600", "gfx701", "gfx803", "gfx906"}) {
    const CodeObject probes = assemble_file(GCNKIT_SOURCE_DIR "/cli/selftest/probes.s", {.target = Target::parse(id)});
    for (const Assumption& each : assumptions) {
      if (!each.is_open_on(*probes.target().processor)) continue;
      const Verdict verdict = verdict_on(probes, each.name);
      EXPECT_THAT(verdict.findings, IsEmpty()) << id << ' ' << each.name;
      EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr(std::string(each.name)))) << id << ' ' << each.name;
    }
  }
}

TEST(Pitfalls, TheManualListsEachAssumption) {
  const std::vector<std::byte> bytes = read_file(GCNKIT_SOURCE_DIR "/docs/instructions.md");
  const std::string_view manual(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (const Assumption& each : assumptions) EXPECT_NE(manual.find(each.name), manual.npos) << each.name;
}

TEST(Pitfalls, AnAssumptionThatChangesNoResultIsNotNoted) {
  const std::string broadcast = "v_mov_b32 x, 1\n v_mov_b32 y, 2\n v_mov_b32_dpp y, x row_bcast:15";
  EXPECT_THAT(verdict_on("gfx900", broadcast + "\n v_add_u32 x, x, y").notes, ElementsAre(HasSubstr("row_bcast")));
  for (const std::string& body : {broadcast, broadcast + " row_mask:0xa\n v_mov_b32 x, y",
                                  std::string("v_mov_b32 x, 1\n v_max_u32_dpp x, x, x row_bcast:31"),
                                  std::string("s_mov_b32 buffer[2], 8\n buffer_load_dword x, at, buffer, 0 offen"),
                                  std::string("v_mov_b32 x, 0\n ds_read_u16_d16 x, at")}) {
    EXPECT_THAT(verdict_on("gfx906", body).notes, IsEmpty()) << body;
  }
  EXPECT_THAT(verdict_on("gfx906:sramecc+", "v_mov_b32 x, -1\n ds_read_u16_d16 x, at").notes, IsEmpty());
}

}  // namespace
}  // namespace gcnkit
