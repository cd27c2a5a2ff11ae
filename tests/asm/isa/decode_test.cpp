#include "asm/isa/decode.hpp"

#include <gmock/gmock.h>

#include "asm/isa/control_flow.hpp"
#include "tests/asm/machine_code.hpp"

namespace gcnkit::test {
namespace {

using isa::Operand;
using testing::ElementsAre;

isa::Instruction decoded(std::string_view text, std::string_view target = "gfx900") {
  return isa::decode(*Target::parse(target).processor, machine_code(text, target), 0).value();
}

TEST(Decode, GivesOneNameToOneMeaning) {
  for (const auto& [text, target] : {std::pair{"v_add_i32 v0, vcc, v1, v2", "gfx600"},
                                     {"v_add_u32 v0, vcc, v1, v2", "gfx803"},
                                     {"v_add_co_u32 v0, vcc, v1, v2", "gfx900"}}) {
    EXPECT_EQ(decoded(text, target).name(), "v_add_co_u32");
    EXPECT_EQ(decoded(text, target).mask_dst.index, isa::reg::vcc);
  }
  EXPECT_FALSE(decoded("v_add_u32 v0, v1, v2").mask_dst);
}

TEST(Decode, KeepsScopeBitsApartFromGlc) {
  const isa::Instruction load = decoded("buffer_load_dword v0, off, s[0:3], 0 sc0 nt", "gfx942");
  EXPECT_TRUE(load.scoped && load.sc0 && load.nt);
  EXPECT_FALSE(load.sc1 || load.glc || load.slc);
  EXPECT_TRUE(decoded("flat_store_dword v[0:1], v2 sc1", "gfx942").sc1);
  EXPECT_TRUE(decoded("buffer_inv sc1", "gfx950").sc1);
  EXPECT_TRUE(decoded("s_load_dword s0, s[0:1], 0 glc", "gfx942").glc);
}

TEST(Decode, ALoadIntoLdsHasTheNameOfThePlainLoad) {
  const isa::Instruction load = decoded("global_load_lds_dwordx4 v[2:3], off", "gfx950");
  EXPECT_EQ(load.name(), "global_load_dwordx4");
  EXPECT_TRUE(load.lds);
  EXPECT_FALSE(decoded("scratch_load_dword v0, v1, s2", "gfx942").lds);  // The bit of `lds` now means the VGPR.
}

TEST(Decode, AScaledProductIsOneInstruction) {
  const isa::Instruction product = decoded(
      "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[250:255], v[8:11], 0, v20, v21 op_sel:[1,0,0] op_sel_hi:[0,1,0] "
      "cbsz:2 blgp:4",
      "gfx950");
  EXPECT_EQ(product.size, 16);
  EXPECT_EQ(product.src[0].dwords, 6);
  EXPECT_EQ(product.src[1].dwords, 4);
  EXPECT_EQ(product.scale(1).index, 21);
  EXPECT_EQ(product.scale_byte(0), 1U);
  EXPECT_EQ(product.scale_byte(1), 2U);
  EXPECT_EQ(
      decoded("v_mfma_ld_scale_b32 v0, v1\n v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[0:7], 0", "gfx950").size, 8);
}

TEST(Decode, ASparseProductAccumulates) {
  const isa::Instruction product = decoded("v_smfmac_f32_16x16x32_f16 a[4:7], v[0:1], v[2:5], v9", "gfx942");
  EXPECT_EQ(product.src[2].kind, Operand::Kind::agpr);
  EXPECT_EQ(product.src[2].index, 4);
  EXPECT_EQ(product.sparse_index().index, 9);
}

TEST(Decode, ListsImpliedSources) {
  EXPECT_EQ(decoded("v_mac_f32 v7, v1, v2").src[2].index, 7);
  EXPECT_EQ(decoded("v_dot2c_f32_f16 v7, v1, v2", "gfx908").src[2].index, 7);
  EXPECT_EQ(decoded("v_cndmask_b32 v0, v1, v2, vcc").src[2].index, isa::reg::vcc);
  EXPECT_EQ(decoded("v_madmk_f32 v0, v1, 0x1234, v2").src[1].bits, 0x1234U);
  EXPECT_EQ(decoded("s_addk_i32 s3, -2").src[0].index, 3);
  EXPECT_EQ(decoded("s_addk_i32 s3, -2").src[1].bits, 0xfffffffeU);
  EXPECT_EQ(decoded("s_cmpk_lt_u32 s3, 0xfffe").src[1].bits, 0xfffeU);
}

TEST(Decode, ConstantsTakeTheOperandsType) {
  EXPECT_EQ(decoded("v_cvt_f32_bf16 v0, -2.0", "gfx950").src[0].bits, 0xc000U);
  EXPECT_EQ(decoded("v_dot2_f32_bf16 v0, 1.0, v1, v2", "gfx950").src[0].bits, 0x3f80U);
  EXPECT_EQ(decoded("v_add_f16 v0, 1.0, v1").src[0].bits, 0x3c00U);
  EXPECT_EQ(decoded("v_add_f32 v0, -1, v1").src[0].bits, 0xffffffffU);
  EXPECT_EQ(decoded("v_sqrt_f64 v[0:1], 3.0").src[0].bits, 0x4008000000000000U);
  EXPECT_EQ(decoded("s_mov_b64 s[0:1], -2").src[0].bits, ~uint64_t{1});
  EXPECT_EQ(decoded("s_mov_b64 s[0:1], 0x80000000").src[0].bits, 0x80000000U);
}

TEST(Decode, ACacheOperationIgnoresItsAddressingBits) {
  EXPECT_EQ(decoded(".long 0xe0a0c000, 0", "gfx90a").name(), "buffer_wbl2");
  EXPECT_EQ(decoded(".long 0xe0f84000, 0").name(), "buffer_wbinvl1");
  EXPECT_EQ(decoded(".long 0xc0820000, 0").name(), "s_dcache_inv");
}

TEST(Opcodes, EveryTraitBelongsToSomeOpcodeButNotToAll) {
  for (unsigned trait = 0; trait < static_cast<unsigned>(Trait::count); ++trait) {
    const size_t holders =
        std::ranges::count_if(isa::opcodes(), [&](const auto& each) { return each.has(Trait(trait)); });
    EXPECT_GT(holders, 0U) << "trait " << trait;
    EXPECT_LT(holders, isa::opcodes().size()) << "trait " << trait;
  }
}

TEST(Opcodes, AreFoundByAnySpelling) {
  EXPECT_EQ(isa::find_opcode("v_addc_u32_e64").name, "v_addc_co_u32");
  EXPECT_EQ(isa::find_opcode("v_add_u32").name, "v_add_u32");
  EXPECT_EQ(isa::find_opcode("s_cbranch_vccnz").flow, isa::Flow::branch);
  EXPECT_EQ(isa::find_opcode("v_nonsense").name, "");
}

TEST(Decode, OffsetsAreInBytes) {
  EXPECT_EQ(decoded("s_load_dword s0, s[0:1], 3", "gfx600").offset, 12);
  EXPECT_EQ(decoded("s_load_dword s0, s[0:1], 0x1000", "gfx701").offset, 0x4000);
  EXPECT_EQ(decoded("s_load_dword s0, s[0:1], 12", "gfx803").offset, 12);
  EXPECT_EQ(decoded("global_load_dword v0, v[0:1], off offset:-8").offset, -8);
}

TEST(Decode, AnAtomicHasAResultOnlyIfItReturnsOne) {
  EXPECT_FALSE(decoded("buffer_atomic_cmpswap v[2:3], off, s[0:3], 0").dst);
  const auto returning = decoded("buffer_atomic_cmpswap v[2:3], off, s[0:3], 0 glc");
  EXPECT_EQ(returning.dst.dwords, 1);
  EXPECT_EQ(returning.data[0].dwords, 2);
  EXPECT_EQ(decoded("ds_write_b32 v0, a3", "gfx90a").data[0].kind, Operand::Kind::agpr);
}

TEST(ControlFlow, OrdersBlocksAndSplitsThemAtTargets) {
  const Bytes code =
      machine_code("s_nop 0\n top: s_nop 0\n s_cbranch_scc0 out\n s_branch top\n .long -1\n out: s_nop 0", "gfx900");
  const auto blocks = isa::trace_control_flow(*Target().processor, code, 0).blocks;
  ASSERT_EQ(blocks.size(), 4U);
  EXPECT_THAT(blocks[1].predecessors, ElementsAre(0, 2));
  EXPECT_THAT(blocks[1].successors, ElementsAre(3, 2));
  EXPECT_EQ(blocks[3].address, 20U);
  EXPECT_TRUE(blocks[3].runs_astray);
}

}  // namespace
}  // namespace gcnkit::test
