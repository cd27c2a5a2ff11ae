// Non-local means: a pixel becomes the mean of the 11 x 11 around it, each weighted by how like the pixel's own 5 x 5
// patch its patch is. The weight is 2^(falloff * the sum of squared differences), and `falloff` is negative.
//
// That is 3025 reads a pixel, so a workgroup first copies its 16 x 16 pixels and their margin to LDS. The grid's z is
// the colour plane. Beyond the picture, the nearest pixel repeats.
.include "gcnkit/fences.inc"
.include "gcnkit/ids.inc"

.set search, 11
.set margin, search / 2 + 2
.set row_bytes, 4 * 32

// result = the byte offset of pixel (x + dx, y + dy), or of the nearest that exists.
.macro pixel_offset result, dx, dy
.scope
.vgpr column
    v_add_u32 column, \dx, x
    v_add_u32 \result, \dy, y
    v_med3_i32 column, column, 0, last_x
    v_med3_i32 \result, \result, 0, last_y
    v_add_u32 \result, plane_top, \result
    v_mul_lo_u32 \result, \result, width
    v_add_lshl_u32 \result, \result, column, 2
.end_scope
.endm

.kernel denoise
.args noisy: f32*, clean: f32*, width: u32, height: u32, falloff: f32
.group 16, 16
.lds tile: f32[32][32]
.sgpr last_x, last_y, plane_top, rows_left, columns_left
.vgpr x, y, at, corner, own[25], other[5], centre, distance, sum, weights

    absolute_id x, x
    absolute_id y, y
    s_sub_u32 last_x, width, 1
    s_sub_u32 last_y, height, 1
    s_mul_i32 plane_top, group_id_z, height
    v_lshl_add_u32 corner, local_id_y, 5, local_id_x
    v_lshlrev_b32 corner, 2, corner
.irp down, 0, 16
.irp across, 0, 16
    pixel_offset at, \across-margin, \down-margin
    global_load_dword centre, at, noisy
    ds_write_b32 corner, centre offset:tile + row_bytes * \down + 4 * \across
.endr
.endr
    group_barrier_lds

.irpc i, 01234
.irpc j, 01234
    ds_read_b32 own[5 * \i + \j], corner offset:tile + row_bytes * (search / 2 + \i) + 4 * (search / 2 + \j)
.endr
.endr
    v_mov_b32 sum, 0
    v_mov_b32 weights, 0
    s_mov_b32 rows_left, search
next_row:
    s_mov_b32 columns_left, search
next_patch:
    v_mov_b32 distance, 0
.irpc i, 01234
.irpc j, 01234
    ds_read_b32 other[\j], corner offset:tile + row_bytes * \i + 4 * \j
.endr
.if \i == 2
    v_mov_b32 centre, other[2]
.endif
.irpc j, 01234
    v_sub_f32 other[\j], other[\j], own[5 * \i + \j]
    v_fma_f32 distance, other[\j], other[\j], distance
.endr
.endr
    v_mul_f32 distance, falloff, distance
    v_exp_f32 distance, distance
    v_fma_f32 sum, distance, centre, sum
    v_add_f32 weights, weights, distance
    v_add_u32 corner, 4, corner
    s_sub_u32 columns_left, columns_left, 1
    s_cmp_lg_u32 columns_left, 0
    s_cbranch_scc1 next_patch
    v_add_u32 corner, row_bytes - 4 * search, corner
    s_sub_u32 rows_left, rows_left, 1
    s_cmp_lg_u32 rows_left, 0
    s_cbranch_scc1 next_row

    v_rcp_f32 weights, weights                      // at least 1, for the pixel's own patch
    v_mul_f32 sum, sum, weights
    pixel_offset at, 0, 0
    v_cmpx_gt_u32 vcc, width, x
    v_cmpx_gt_u32 vcc, height, y
    global_store_dword at, sum, clean
.end_kernel
