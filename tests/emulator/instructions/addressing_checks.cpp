// The ways in which memory is addressed, and the formats of typed buffers.
#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

/// Dword n of memory holds 0x100 + n, for the first 64.
const std::string counting =
    "v_lshlrev_b32 v1, 2, v0 / v_or_b32 v2, 0x100, v0 / buffer_store_dword v2, v1, s[44:47], 0 offen / s_waitcnt 0 / "
    "s_mov_b64 s[8:9], s[44:45] / s_mov_b64 s[10:11], s[46:47] / ";

Checks address_checks() {
  const auto through_flat = [](const char* target, const char* aperture) {
    return Check{target,
                 fmt::format("{} / s_waitcnt 0 / v_and_b32 v4, 3, v0 / v_lshlrev_b32 v1, 2, v0 / "
                             "v_or_b32 v2, s40, v1 / v_mov_b32 v3, s41 / v_cmp_eq_u32 vcc, 1, v4 / v_mov_b32 v5, s4 / "
                             "v_cndmask_b32 v2, v2, v1, vcc / v_cndmask_b32 v3, v3, v5, vcc / "
                             "v_cmp_eq_u32 vcc, 2, v4 / v_mov_b32 v5, s5 / v_cndmask_b32 v2, v2, 8, vcc / "
                             "v_cndmask_b32 v3, v3, v5, vcc / v_mov_b32 v5, 99 / ds_write_b32 v1, v5 / "
                             "buffer_store_dword v5, off, s[64:67], 0 offset:8 / flat_store_dword v[2:3], v0 / "
                             "flat_load_dword v32, v[2:3] / ds_read_b32 v33, v1 / "
                             "buffer_load_dword v34, off, s[64:67], 0 offset:8",
                             aperture),
                 [](unsigned l) { return Expectations{l, l % 4 == 1 ? l : 99, l % 4 == 2 ? l : 99}; }};
  };
  return {
      {"gfx900", counting + "s_mov_b32 s10, 40 / buffer_load_dwordx2 v[32:33], v1, s[8:11], 8 offen",
       [](unsigned l) { return Expectations{l < 8 ? 0x102 + l : 0, l < 7 ? 0x103 + l : 0}; }},
      {"gfx900",
       counting + "s_or_b32 s9, s9, 0x80000 / s_mov_b32 s10, 5 / buffer_load_dword v32, v0, s[8:11], 0 idxen offset:4",
       [](unsigned l) { return Expectations{l < 5 ? 0x101 + 2 * l : 0}; }},
      {"gfx701",
       counting + "s_or_b32 s9, s9, 0x80080000 / s_mov_b32 s10, 32 / s_or_b32 s11, s11, 0x880000 / "
                  "buffer_load_dword v32, off, s[8:11], 0 offset:4",
       [](unsigned l) { return Expectations{l < 32 ? 0x108 + l / 8 * 16 + l % 8 : 0}; }},
      {"gfx600",
       counting + "v_mov_b32 v2, 0 / buffer_load_dword v32, v[1:2], s[8:11], 0 addr64 / "
                  "buffer_load_dword v[33:34], off, s[8:11], 4 tfe",
       [](unsigned l) { return Expectations{0x100 + l, 0x101, 0}; }},
      {"gfx900",
       counting + "s_mov_b32 m0, 256 / buffer_load_dword v1, s[8:11], 0 offen lds / s_mov_b32 m0, 512 / "
                  "global_load_dword v1, s[40:41] lds / s_waitcnt 0 / "
                  "ds_read2st64_b32 v[32:33], v1 offset0:1 offset1:2 / s_or_b32 s9, s9, 0x40000 / "
                  "s_mov_b32 s11, 0x800000 / s_movk_i32 s4, 1024 / "
                  "buffer_store_lds_dword s[8:11], s4 lds / buffer_load_dword v34, v1, s[44:47], s4 offen",
       [](unsigned l) { return Expectations{0x100 + l, 0x100 + l, 0x100 + l}; }},
      {"gfx600",
       counting + "s_load_dwordx8 s[16:23], s[40:41], 1 / s_buffer_load_dwordx16 s[24:39], s[8:11], 2 / "
                  "v_mov_b32 v32, s23 / v_mov_b32 v33, s39 / s_mov_b32 s10, 8 / "
                  "s_buffer_load_dwordx8 s[16:23], s[8:11], 0 / s_load_dwordx16 s[24:39], s[40:41], 0 / "
                  "v_mov_b32 v34, s17 / v_mov_b32 v35, s18 / v_mov_b32 v36, s39",
       always({0x108, 0x111, 0x101, 0, 0x10f})},
      {"gfx900",
       "s_mov_b32 m0, 16 / ds_write_addtid_b32 v0 offset:4 / v_lshlrev_b32 v1, 2, v0 / ds_read_b32 v32, v1 offset:20 / "
       "s_mov_b32 m0, 20 / ds_read_addtid_b32 v33",
       [](unsigned l) { return Expectations{l, l}; }},
      {"gfx900",
       "v_mov_b32 v1, 24 / ds_write_b32 v1, v1 / s_mov_b32 m0, 16 / v_mov_b32 v32, 0 / "
       "s_mov_b64 exec, 14 / ds_append v32 offset:24 / s_mov_b64 exec, -1 / "
       "ds_consume v33 offset:24 / ds_read_b32 v34, v1",
       [](unsigned l) { return Expectations{l >= 1 && l <= 3 ? 24U : 0, 27, 27U - 64}; }},
      {"gfx803",
       "v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / s_mov_b32 m0, 40 / ds_read_b32 v32, v1 / s_mov_b32 m0, -1 / "
       "ds_read_b32 v33, v1 offset:4096",
       [](unsigned l) { return Expectations{l < 10 ? l : 0, 0}; }},
      {"gfx900",
       "v_mov_b32 v2, 0x44332211 / v_mov_b32 v3, 0x88776655 / buffer_store_dwordx2 v[2:3], off, s[64:67], 0 / "
       "v_and_b32 v1, 3, v0 / buffer_load_dword v32, v1, s[64:67], 0 offen / "
       "s_mov_b32 s4, 3 / scratch_load_ushort v33, off, s4",
       [](unsigned l) { return Expectations{static_cast<uint32_t>(0x8877665544332211 >> 8 * (l % 4)), 0x5544}; }},
      through_flat("gfx900",
                   "s_mov_b64 s[6:7], src_shared_base / s_mov_b32 s4, s7 / s_mov_b64 s[6:7], src_private_base / "
                   "s_mov_b32 s5, s7"),
      through_flat("gfx803", "s_load_dwordx2 s[4:5], s[68:69], 0x40"),
  };
}

/// The four bytes of `counting` from an offset on.
uint32_t counted_at(unsigned offset) {
  const uint64_t pair = uint64_t{0x101 + offset / 4} << 32 | (0x100 + offset / 4);
  return static_cast<uint32_t>(pair >> 8 * (offset % 4));
}

Checks descriptor_checks(const std::string& target) {
  const unsigned generation = Target::parse(target).processor->generation;
  const std::string read_back = " / s_waitcnt 0 / buffer_load_dword v35, v1, s[44:47], 0 offen";
  Checks checks = {
      // soffset counts, even where it alone passes the end.
      {target,
       counting +
           "s_mov_b32 s10, 40 / buffer_load_dword v32, v1, s[8:11], 8 offen / "
           "buffer_load_dword v33, v1, s[8:11], 44 offen / v_mov_b32 v34, 7 / "
           "buffer_store_dword v34, v1, s[8:11], 8 offen" +
           read_back,
       [](unsigned l) { return Expectations{l < 8 ? 0x102 + l : 0, 0, 7, l >= 2 && l < 10 ? 7 : 0x100 + l}; }},
      // Each dword, half or atomic has to end by the limit.
      {target,
       counting +
           "s_mov_b32 s10, 13 / buffer_load_dwordx2 v[32:33], v1, s[8:11], 0 offen / "
           "buffer_load_ushort v34, v1, s[8:11], 0 offen / buffer_atomic_add v1, v1, s[8:11], 0 offen" +
           read_back,
       [](unsigned l) {
         const uint32_t own = l < 3 ? 0x100 + l : 0;
         return Expectations{own, l < 2 ? 0x101 + l : 0, own, 0x100 + (l < 3 ? 5 * l : l)};
       }},
      // A typed element is in range only as a whole.
      {target,
       counting +
           "s_mov_b32 s10, 20 / s_mov_b32 s11, 0x6cfac / buffer_load_format_xyz v[32:34], v1, s[8:11], 0 offen / "
           "v_lshlrev_b32 v3, 4, v0 / v_mov_b32 v4, 7 / v_mov_b32 v5, 7 / "
           "tbuffer_store_format_xy v[4:5], v3, s[8:11], 0 format:75 offen" +
           read_back,
       [](unsigned l) {
         const auto channel = [l](unsigned i) { return l < 3 ? 0x100 + l + i : 0; };
         return Expectations{channel(0), channel(1), channel(2), l < 2 ? 7 : 0x100 + l};
       }},
      // Without a format, nothing is read or written, with an index or without.
      {target,
       counting +
           "s_mov_b32 s11, 0x7fac / v_mov_b32 v33, 7 / buffer_load_dword v32, v1, s[8:11], 0 offen / "
           "buffer_store_dword v0, v1, s[8:11], 0 offen / buffer_atomic_add v33, v1, s[8:11], 0 offen glc / "
           "s_or_b32 s9, s9, 0x40000 / buffer_load_dword v34, v0, s[8:11], 0 idxen" +
           read_back,
       [](unsigned l) { return Expectations{0, 0, 0, 0x100 + l}; }},
      // gfx8 counts bytes in a linear buffer. Before it, each dword has to lie in its record too.
      {target,
       counting + "s_or_b32 s9, s9, 0xc0000 / s_mov_b32 s10, 24 / "
                  "buffer_load_dwordx2 v[32:33], v0, s[8:11], 0 idxen offset:8 / "
                  "buffer_load_dwordx2 v[34:35], v0, s[8:11], 0 idxen",
       [generation](unsigned l) {
         const auto dword = [=](unsigned i) {
           const bool inside = generation == 8 ? 3 * l + i < 6 : l < 24 && (generation == 9 || i < 3);
           return Expected(inside ? 0x100 + 3 * l + i : 0, inside && 3 * l + i >= 64 ? 0 : ~0U);
         };
         return Expectations{dword(2), dword(3), dword(0), dword(1)};
       }},
      // With no stride the records count bytes, whatever the index is.
      {target, counting + "s_mov_b32 s10, 8 / v_mov_b32 v3, v1 / buffer_load_dword v32, v[2:3], s[8:11], 0 idxen offen",
       [](unsigned l) { return Expectations{l < 2 ? 0x100 + l : 0}; }},
      {target, counting + "buffer_load_dwordx2 v[32:33], v0, s[8:11], 0 offen",
       [generation](unsigned l) {
         const unsigned offset = generation == 6 ? l & ~3U : l;
         return Expectations{counted_at(offset), counted_at(offset + 4)};
       }},
      // From gfx8 the format's 1 adds 0x4000 to the stride, which takes lane 1 to the start of the memory.
      {target,
       counting +
           "s_sub_u32 s8, s8, 0x4000 / s_subb_u32 s9, s9, 0 / s_or_b32 s9, s9, 0x80000 / s_mov_b32 s10, -1 / "
           "s_mov_b32 s11, 0x808fac / v_mov_b32 v32, 0 / s_mov_b64 exec, 2 / " +
           (generation >= 8 ? "s_mov_b32 s4, 0" : "s_movk_i32 s4, 0x4000") +
           " / buffer_load_dword v32, off, s[8:11], s4",
       [](unsigned l) { return Expectations{l == 1 ? 0x102U : 0}; }},
      // The base and the offset of a scalar load are rounded apart.
      {target,
       counting + "s_or_b32 s8, s8, 2 / s_mov_b32 s4, 6 / s_load_dword s5, s[8:9], s4 / "
                  "s_buffer_load_dword s6, s[8:11], s4 / s_waitcnt 0 / v_mov_b32 v32, s5 / v_mov_b32 v33, s6",
       always({0x101, 0x101})},
  };
  if (generation > 7) return checks;
  checks.push_back({target,
                    counting + "v_or_b32 v2, s40, v1 / v_mov_b32 v3, s41 / s_mov_b32 s8, -16 / s_mov_b32 s9, 0xffff / "
                               "buffer_load_dword v32, v[2:3], s[8:11], 0 addr64 offset:16 / s_mov_b32 s11, 0 / "
                               "buffer_load_dword v33, v[2:3], s[8:11], 0 addr64 offset:16",
                    [](unsigned l) { return Expectations{0x100 + l, 0}; }});
  return checks;
}

Checks lds_checks(const std::string& target) {
  const unsigned generation = Target::parse(target).processor->generation;
  const std::string filled = "v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / v_and_b32 v2, 60, v1 / ";
  const auto first_dword = [generation](unsigned l, unsigned dwords) {
    return l % 16 & -(generation < 9 ? dwords : 1);
  };
  Checks checks = {
      {target, filled + "ds_read_b64 v[32:33], v2 / ds_read2_b64 v[34:37], v2 offset1:2",
       [=](unsigned l) {
         const unsigned first = first_dword(l, 2);
         return Expectations{first, first + 1, first, first + 1, first + 4, first + 5};
       }},
      {target,
       filled +
           "v_mov_b32 v3, 20 / v_mov_b32 v4, 70 / v_mov_b32 v5, 71 / ds_write_b64 v3, v[4:5] / ds_read_b32 v32, v1",
       [=](unsigned l) { return Expectations{l - first_dword(5, 2) < 2 ? 70 + l - first_dword(5, 2) : l}; }},
      {target, filled + "ds_write2_b32 v1, v1, v2 offset0:1 offset1:1 / ds_read_b32 v32, v1 offset:4",
       [](unsigned l) { return Expectations{4 * l}; }},
      // Two lanes of each row have negative addresses, which the offset brings back.
      {target, filled + "v_mad_i32_i24 v3, v2, 1, -8 / ds_read_b32 v32, v3 offset:16",
       [=](unsigned l) { return Expectations{generation == 6 && l % 16 < 2 ? 0 : l % 16 + 2}; }},
      {target, filled + "s_mov_b32 m0, 0x20008 / s_nop 0 / ds_read_b32 v32, v1",
       [=](unsigned l) { return Expectations{generation >= 9 || l < 2 ? l : 0}; }},
  };
  if (generation == 6) return checks;
  checks.push_back({target, filled + "ds_read_b128 v[32:35], v2 / ds_read_b96 v[36:38], v2", [=](unsigned l) {
                      const unsigned first = first_dword(l, 4);
                      return Expectations{first, first + 1, first + 2, first + 3, first, first + 1, first + 2};
                    }});
  return checks;
}

/// A denormal is added to another, in LDS and in global memory.
Check denormal_sum_check(unsigned mode) {
  return {.target = "gfx90a",
          .code =
              "v_lshlrev_b32 v2, 2, v0 / v_mov_b32 v4, 3 / ds_write_b32 v2, v4 / ds_add_f32 v2, v4 / "
              "ds_read_b32 v32, v2 / global_store_dword v2, v4, s[40:41] / "
              "global_atomic_add_f32 v2, v4, s[40:41] / s_waitcnt 0 / global_load_dword v33, v2, s[40:41] glc",
          .expected = always({mode == 0 ? 0U : 6, 0}),
          .settings = fmt::format(".amdhsa_float_denorm_mode_32 {}", mode)};
}

/// Each d16 load fills half of a register that held 0xaaaabbbb.
Check half_load_check(const std::string& target, bool keeps) {
  std::string code = counting + "ds_write_b32 v1, v2 / s_mov_b32 s11, 0x64fac / ";
  for (unsigned i = 32; i < 38; ++i) code += fmt::format("v_mov_b32 v{}, 0xaaaabbbb / ", i);
  code +=
      "global_load_short_d16 v32, v1, s[40:41] / buffer_load_ubyte_d16_hi v33, v1, s[8:11], 0 offen / "
      "ds_read_u16_d16_hi v34, v1 / buffer_load_format_d16_x v35, off, s[8:11], 0 / "
      "buffer_load_format_d16_xyz v[36:37], off, s[8:11], 0";
  const uint32_t high = keeps ? 0xaaaa0000 : 0, low = keeps ? 0xbbbb : 0;
  return {target, code, [=](unsigned l) {
            return Expectations{high | (0x100 + l), l << 16 | low, (0x100 + l) << 16 | low,
                                high | 0x100,       0x100,         high | 0x101};
          }};
}

/// One element in memory, and the four channels that it holds.
Check format_check(unsigned data, unsigned number, const Words& memory, const Expectations& channels) {
  std::string code =
      "v_lshlrev_b32 v1, 5, v0 / buffer_store_dwordx4 v[16:19], v1, s[44:47], 0 offen / v_mov_b32 v4, 0 / "
      "buffer_store_dword v4, v1, s[44:47], 16 offen / ";
  code += fmt::format(
      "tbuffer_load_format_xyzw v[32:35], v1, s[44:47], 0 format:{} offen / "
      "s_mov_b64 s[8:9], s[44:45] / s_mov_b32 s10, s46 / v_mov_b32 v4, {} / "
      "v_readlane_b32 s11, v4, 0 / ",
      data | number << 4, 0xfac | number << 12 | data << 15);
  code += "buffer_store_format_xyzw v[32:35], v1, s[8:11], 16 offen / buffer_load_dword v36, v1, s[44:47], 16 offen";
  Expectations expected = channels;
  expected.emplace_back(memory[0]);
  return {"gfx900", code, always(expected), [memory](unsigned) {
            Words words = memory;
            words.resize(4);
            return words;
          }};
}

/// Each width of each typed instruction moves its channels of 16-bit integers.
Check typed_width_check(const char* target, const std::string& prefix, const std::string& kind, unsigned count) {
  const bool packed = kind == "d16_" && std::string(target) == "gfx900";
  const unsigned dwords = packed ? (count + 1) / 2 : count;
  const std::string suffix = "_format_" + kind + std::string("xyzw", count),
                    format = prefix == "tbuffer" ? "format:76" : "";
  const std::string code = fmt::format(
      "v_lshlrev_b32 v1, 4, v0 / buffer_store_dwordx2 v[16:17], v1, s[44:47], 0 offen / s_mov_b64 s[8:9], s[44:45] / "
      "s_mov_b32 s10, s46 / s_mov_b32 s11, 0x64fac / v_mov_b32 v32, 0 / "
      "{0}_load{1} v[32:{2}], v1, s[8:11], 0 {3} offen / {0}_store{1} v[32:{2}], v1, s[8:11], 8 {3} offen / "
      "buffer_load_dwordx2 v[{4}:{5}], v1, s[44:47], 8 offen",
      prefix, suffix, 31 + dwords, format, 32 + dwords, 33 + dwords);
  const auto channel = [count](unsigned i) { return i < count ? i + 1 : 0; };
  Expectations expected;
  for (unsigned i = 0; i < dwords; ++i) {
    expected.emplace_back(kind == "d16_hi_" ? 0x10000
                          : packed          ? channel(2 * i) | channel(2 * i + 1) << 16
                                            : channel(i));
  }
  for (unsigned i = 0; i < 2; ++i) expected.emplace_back(channel(2 * i) | channel(2 * i + 1) << 16);
  return {target, code, always(expected), [](unsigned) { return Words{0x20001, 0x40003}; }};
}

Checks format_checks() {
  Checks checks = {
      format_check(1, 0, {0x33}, {bits(0.2F), 0, 0, 0}),                                          // 8 unorm
      format_check(3, 1, {0x7f81}, {bits(-1), bits(1), 0, 0}),                                    // 8_8 snorm
      format_check(5, 7, {0xc0003e00}, {bits(1.5), bits(-2), 0, 0}),                              // 16_16 float
      format_check(6, 7, {0x3c0 | 0x400 << 11 | 0x1c0 << 22}, {bits(1), bits(2), bits(0.5), 0}),  // 10_11_11 float
      format_check(9, 2, {5 | 6 << 10 | 7 << 20 | 2U << 30},
                   {bits(5), bits(6), bits(7), bits(2)}),                // 2_10_10_10 uscaled
      format_check(8, 3, {2 | 0x3ff << 2}, {bits(-2), bits(-1), 0, 0}),  // 10_10_10_2 sscaled
      format_check(10, 5, {0x80ff0201}, {1, 2, ~0U, ~127U}),             // 8_8_8_8 sint
      format_check(13, 4, {1, 2, 3, 4}, {1, 2, 3, 0}),                   // 32_32_32 uint
      {"gfx701", counting + "s_mov_b32 s11, 0x5c32d / buffer_load_format_xyzw v[32:35], off, s[8:11], 8",
       always({0x103, 0x103, 0x102, 1})},  // YYX1
      {"gfx810",                           // a float is truncated, and gfx810 packs its halves
       "v_mov_b32 v2, 0x3f801fff / v_mov_b32 v3, 2.0 / buffer_store_dwordx2 v[2:3], off, s[44:47], 0 / "
       "tbuffer_load_format_d16_xy v32, off, s[44:47], 0 format:123",
       always({0x40003c00})},
      typed_width_check("gfx900", "buffer", "d16_hi_", 1),
  };
  for (const std::string prefix : {"buffer", "tbuffer"}) {
    for (unsigned count = 1; count <= 4; ++count) {
      checks.push_back(typed_width_check("gfx701", prefix, "", count));
      checks.push_back(typed_width_check(count == 3 ? "gfx803" : "gfx900", prefix, "d16_", count));
    }
  }
  return checks;
}

/// Each lane loads its four dwords, which count from 0x100, to LDS that holds 7. M0 and the offset add up to 264.
Check load_into_lds_check(const char* target, const std::string& load, unsigned dwords) {
  const unsigned stride = dwords == 1 ? 4 : 16;
  const auto expected = [=](unsigned l) {
    Expectations words;
    for (unsigned n = 0; n < stride / 4; ++n) words.emplace_back(n < dwords ? 0x100 + 4 * l + n : 7);
    return words;
  };
  return {target,
          fmt::format(
              "v_lshlrev_b32 v1, 4, v0 / v_mul_u32_u24 v2, {}, v0 / v_mov_b32 v4, 7 / "
              "ds_write2_b32 v2, v4, v4 offset0:66 offset1:69 / global_store_dwordx4 v1, v[16:19], s[40:41] offset:8 / "
              "scratch_store_dwordx4 off, v[16:19], off offset:8 / s_waitcnt 0 / s_mov_b32 m0, 256 / {} / "
              "s_waitcnt 0 / ds_read_b128 v[32:35], v2 offset:264",
              stride, load),
          expected, [](unsigned l) { return Words{0x100 + 4 * l, 0x101 + 4 * l, 0x102 + 4 * l, 0x103 + 4 * l}; }};
}

/// Each 16 lanes address a matrix of 16 columns, which lies by rows, and get a column each.
Check transposing_check(unsigned lane_bits, unsigned width) {
  const auto inputs = [](unsigned l) {
    std::mt19937 random(l);
    return Words{uint32_t(random()), uint32_t(random()), uint32_t(random())};
  };
  const auto expected = [=](unsigned l) {
    Expectations words(lane_bits / 32, 0);
    for (unsigned bit = 0; bit < lane_bits; ++bit) {
      const unsigned from = (bit / width * 16 + l % 16) * width + bit % width;
      const uint32_t word = inputs(l / 16 * 16 + from / lane_bits)[from % lane_bits / 32];
      words[bit / 32].value |= (word >> from % 32 & 1) << bit % 32;
    }
    return words;
  };
  return {"gfx950",
          fmt::format("v_xor_b32 v1, 21, v0 / v_lshlrev_b32 v1, 4, v1 / ds_write_b96 v1, v[16:18] offset:32 / "
                      "ds_read_b{}_tr_b{} v[32:{}], v1 offset:32",
                      lane_bits, width, 31 + lane_bits / 32),
          expected, inputs};
}

Checks mi300_checks() {
  return {
      load_into_lds_check("gfx942", "global_load_lds_dword v1, s[40:41] offset:8", 1),
      load_into_lds_check("gfx942", "scratch_load_lds_dword off, off offset:8", 1),
      load_into_lds_check("gfx950", "global_load_lds_dwordx3 v1, s[40:41] offset:8", 3),
      load_into_lds_check("gfx950", "buffer_load_dwordx4 v1, s[44:47], 0 offen offset:8 lds", 4),
      transposing_check(64, 16),
      transposing_check(64, 8),
      transposing_check(64, 4),
      transposing_check(96, 6),
      {"gfx942",
       "s_mov_b32 s4, 8 / v_mov_b32 v1, 12 / scratch_store_dword v1, v0, s4 offset:4 / "
       "scratch_load_dword v32, off, off offset:24 / s_mov_b64 s[4:5], src_private_base / v_mov_b32 v2, 24 / "
       "v_mov_b32 v3, s5 / flat_load_dword v33, v[2:3]",
       [](unsigned l) { return Expectations{l, l}; }},
  };
}

}  // namespace

Checks addressing_checks() {
  Checks checks = joined(joined(address_checks(), format_checks()), mi300_checks());
  for (const char* target : {"gfx600", "gfx701", "gfx803", "gfx900"}) {
    checks = joined(checks, joined(descriptor_checks(target), lds_checks(target)));
  }
  return joined(checks, {half_load_check("gfx900", true), half_load_check("gfx906:sramecc-", true),
                         half_load_check("gfx90a:sramecc+", false), half_load_check("gfx908", false),
                         denormal_sum_check(0), denormal_sum_check(3)});
}

}  // namespace gcnkit::test
