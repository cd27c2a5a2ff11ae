// C = A B' on the matrix cores of gfx90a, gfx942 and gfx950. A is m x k and B is n x k, in f16, and C is m x n in f32,
// all stored by rows. The grid is 2 n x m / 128 work-items. Assemble it with -mcpu=gfx942, or one of the others.
// docs/gemm.md builds up to this kernel step by step.
//
// A workgroup makes a 128 x 128 tile of C, and each of its four waves a quarter of that, as 2 x 2 instruction tiles. In
// a stage, 64 terms of each row of A and B pass through LDS. That takes 32 KiB, so two workgroups share a compute unit.
.include "gcnkit/fences.inc"
.include "gcnkit/matrix.inc"

.set TILE, 128
.set STAGE, 128                                     // the bytes of a row in one stage
.set PASS, 32                                       // the rows that the workgroup loads with one instruction

// A work-item carries eight pieces of each stage from memory to LDS: one of A and one of B for each pass.
.macro load piece
    alias_part part, pieces, \piece, 4
.if (\piece) % 2 == 0
    global_load_dwordx4 part, load_at[(\piece) / 2], a
.else
    global_load_dwordx4 part, load_at[(\piece) / 2], b
.endif
.endm

.macro write piece
    alias_part part, pieces, \piece, 4
    ds_write_b128 write_at, part offset:tiles + ((\piece) % 2 * TILE + (\piece) / 2 * PASS) * STAGE
.endm

// Moves a and b to the next stage. Past the last they stay, so the loop may load ahead without a branch.
.macro advance
    s_cmp_gt_i32 ahead, 0
    s_cselect_b32 distance, STAGE, 0
    s_sub_i32 ahead, ahead, STAGE / 2
    advance_pointer a, distance
    advance_pointer b, distance
.endm

// A stage has four steps of 16 terms, and in each a wave reads the upper and lower halves of its rows of A and B.
.macro read half
    alias_part part, from_a, \half, 4
    ds_read_b128 part, a_at[(\half) / 2] offset:tiles + (\half) % 2 * 32 * STAGE
    alias_part part, from_b, \half, 4
    ds_read_b128 part, b_at[(\half) / 2] offset:tiles + (TILE + (\half) % 2 * 32) * STAGE
.endm

.kernel gemm
.args a: f16*, b: f16*, c: f32*, m: u32, n: u32, k: u32
.group 256
.lds tiles: f16[2][TILE][STAGE / 2]                 // of A, and of B
.sgpr top, left, wave_top, wave_left, pitch, odd, ahead, distance
.vgpr load_at[4], write_at, a_at[4], b_at[4], store_at
.vgpr pieces[32], from_a[32], from_b[32]
.agpr sums[64]

    s_or_b32 odd, m, n                              // only whole tiles and stages
    s_and_b32 odd, odd, TILE - 1
    s_cbranch_scc1 refuse
    s_and_b32 odd, k, STAGE / 2 - 1
    s_cbranch_scc1 refuse
    s_sub_u32 odd, k, 1                             // k is not 0, and offsets within a tile fit in 32 bits
    s_or_b32 odd, odd, n
    s_cmp_ge_u32 odd, 1 << 24
    s_cbranch_scc1 refuse
    s_mul_i32 top, group_id_y, TILE
    s_mul_i32 left, group_id_x, TILE
    s_cmp_ge_u32 top, m
    s_cbranch_scc1 done
    s_cmp_ge_u32 left, n
    s_cbranch_scc1 done

    s_lshl_b32 pitch, k, 1
    advance_to_element a, top, 0, pitch
    advance_to_element b, left, 0, pitch
.for i, 0, TILE / PASS
    v_add_u32 load_at[i], 256 * i, local_id_x
    tile_offset load_at[i], load_at[i], STAGE, 16, pitch
.end_for
    s_sub_i32 ahead, k, STAGE / 2
.for i, 0, 8
    load i
.end_for

    v_lshlrev_b32 write_at, 4, local_id_x
    swizzle_offset write_at, STAGE
    v_readfirstlane_b32 wave_left, local_id_x
    s_lshr_b32 wave_top, wave_left, 1
    s_and_b32 wave_top, wave_top, 64
    s_and_b32 wave_left, wave_left, 64
    mfma_factor_offset a_at[0], 32, 16, STAGE, wave_top
    mfma_factor_offset b_at[0], 32, 16, STAGE, wave_left
    swizzle_offset a_at[0], STAGE
    swizzle_offset b_at[0], STAGE
.for step, 1, 4                                     // of 16 terms
    v_xor_b32 a_at[step], 32 * step, a_at[0]
    v_xor_b32 b_at[step], 32 * step, b_at[0]
.end_for
.for i, 0, 64
    v_accvgpr_write_b32 sums[i], 0
.end_for

    advance
.for i, 0, 8
    write i
    load i
.end_for
    group_barrier_lds
    read 0
    read 1

    // The rest of the work is spread between the 32 matrix instructions of a stage, which hide it. While they work on
    // this stage, the next goes from registers to LDS, and the one after that from memory to those registers.
stage:
.for slot, 0, 32
    alias_part tile, sums, slot % 4, 16
    alias_part x, from_a, slot / 8 * 4 + slot / 2 % 2 * 2 + slot / 4 % 2, 2
    alias_part y, from_b, slot / 8 * 4 + slot % 2 * 2 + slot / 4 % 2, 2
    v_mfma_f32_32x32x8f16 tile, x, y, tile
.if slot < 6
    read slot + 2
.elseif slot == 6
    advance
.elseif slot == 9
    group_barrier_lds                               // all have read this stage
.elseif slot >= 10 && slot < 26 && slot % 2 == 0
    write slot / 2 - 5
    load slot / 2 - 5
.elseif slot == 27
    group_barrier_lds                               // all have written the next
    read 0
    read 1
.endif
.end_for
    s_sub_u32 k, k, STAGE / 2
    s_cmp_lg_u32 k, 0
    s_cbranch_scc1 stage

    s_add_u32 top, top, wave_top
    s_add_u32 left, left, wave_left
    s_lshl_b32 pitch, n, 2
    advance_to_element c, top, left, pitch
    mfma_result_offset store_at, 32, pitch
.for i, 0, 4
    alias_part tile, sums, i, 16
    mfma_store tile, 32, store_at, c, pitch, i / 2 * 32, i % 2 * 32
.end_for
done:
    s_endpgm
refuse:
    s_trap 2                                        // m and n must be multiples of 128, and k of 64
.end_kernel
