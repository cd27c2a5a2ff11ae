// C = A B', for square matrices that are stored by rows. It is the plainest product: a wave makes a tile of C, and
// takes its factors straight from global memory.
//
// The file that includes this defines the macro `product d, a, b`, and these symbols:
//   SIZE     the rows of the instruction's result
//   DWORDS   the registers of each of its factors
//   WIDE     1 if its sums have 64 bits
//   TILES    the instructions along each side of the wave's tile
.include "gcnkit/matrix.inc"

.set STEP, 4 * DWORDS * 64 / SIZE       // the bytes of a row that an instruction takes
.set SUM_BYTES, 4 << WIDE
.set SUM_DWORDS, (SIZE * SIZE / 64) << WIDE

.macro load to, at, from
.if DWORDS == 1
    global_load_dword \to, \at, \from
.elseif DWORDS == 2
    global_load_dwordx2 \to, \at, \from
.else
.for first, 0, DWORDS, 4
    global_load_dwordx4 \to[first:first + 3], \at, \from offset:4 * first
.end_for
.endif
.endm

.kernel gemm
.args a: u32*, b: u32*, c: u32*, n: u32, row_bytes: u32
.group 64
.sgpr top, left, first_row, left_to_do
.vgpr at, a_at[TILES], b_at[TILES], from_a[TILES * DWORDS], from_b[TILES * DWORDS], sums[TILES * TILES * SUM_DWORDS]

    s_mul_i32 top, group_id_y, TILES * SIZE
    s_mul_i32 left, group_id_x, TILES * SIZE
.for i, 0, TILES
    s_add_u32 first_row, top, i * SIZE
    mfma_factor_offset a_at[i], SIZE, 4 * DWORDS, row_bytes, first_row
    s_add_u32 first_row, left, i * SIZE
    mfma_factor_offset b_at[i], SIZE, 4 * DWORDS, row_bytes, first_row
.end_for
.for i, 0, TILES * TILES * SUM_DWORDS
    v_mov_b32 sums[i], 0
.end_for
    s_mov_b32 left_to_do, row_bytes

next_k:
.for i, 0, TILES
    alias_part part, from_a, i, DWORDS
    load part, a_at[i], a
    alias_part part, from_b, i, DWORDS
    load part, b_at[i], b
    v_add_u32 a_at[i], STEP, a_at[i]
    v_add_u32 b_at[i], STEP, b_at[i]
.end_for
.for i, 0, TILES * TILES
    alias_part tile, sums, i, SUM_DWORDS
    alias_part part_of_a, from_a, i / TILES, DWORDS
    alias_part part_of_b, from_b, i % TILES, DWORDS
    product tile, part_of_a, part_of_b
.end_for
    s_sub_u32 left_to_do, left_to_do, STEP
    s_cmp_lg_u32 left_to_do, 0
    s_cbranch_scc1 next_k

    s_mul_i32 n, n, SUM_BYTES
    advance_to_element c, top, left, n, SUM_BYTES
    mfma_result_offset at, SIZE, n, SUM_BYTES
.for i, 0, TILES * TILES
    alias_part tile, sums, i, SUM_DWORDS
    mfma_store tile, SIZE, at, c, n, i / TILES * SIZE, i % TILES * SIZE, SUM_BYTES
.end_for
.end_kernel
