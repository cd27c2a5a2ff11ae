// C = A B', for square matrices that are stored by rows. It is the plainest product: a wave makes a tile of C, and
// takes its factors straight from global memory.
//
// The file that includes this defines the macro `product d, a, b`, and these symbols:
//   SIZE     the rows of the instruction's result
//   DWORDS   the registers of each of its factors
//   WIDE     1 if its sums have 64 bits
//   TILES    the instructions along each side of the wave's tile
.set GROUPS, 64 / SIZE                  // of lanes, each with its own part of k
.set SUMS, SIZE * SIZE / 64             // in a lane
.set SUM_DWORDS, SUMS << WIDE

.macro load to, at, from
.if DWORDS == 1
    global_load_dword \to, \at, \from
.elseif DWORDS == 2
    global_load_dwordx2 \to, \at, \from
.else
    global_load_dwordx4 \to[0:3], \at, \from
.if DWORDS == 8
    global_load_dwordx4 \to[4:7], \at, \from offset:16
.endif
.endif
.endm

.macro each_tile body
.set i, 0
.rept TILES
.set j, 0
.rept TILES
    \body
.set j, j + 1
.endr
.set i, i + 1
.endr
.endm

.kernel gemm
.args a: u32*, b: u32*, c: u32*, n: u32, row_bytes: u32
.group 64
.sgpr top, left, left_to_do
.vgpr line, group, at, a_at[TILES], b_at[TILES], from_a[TILES * DWORDS], from_b[TILES * DWORDS]
.vgpr sums[TILES * TILES * SUM_DWORDS]

    v_and_b32 line, SIZE - 1, local_id_x
    v_lshrrev_b32 group, 3 + SIZE / 16, local_id_x
    s_mul_i32 top, group_id_y, TILES * SIZE
    s_mul_i32 left, group_id_x, TILES * SIZE
.macro find_line to, first
    v_add_u32 at, \first, line
    v_add_u32 at, i * SIZE, at
    v_mul_lo_u32 at, at, row_bytes
    v_mad_u32_u24 \to, group, 4 * DWORDS, at
.endm
.set i, 0
.rept TILES
    find_line a_at[i], top
    find_line b_at[i], left
.set i, i + 1
.endr
.set i, 0
.rept TILES * TILES * SUM_DWORDS
    v_mov_b32 sums[i], 0
.set i, i + 1
.endr
    s_mov_b32 left_to_do, row_bytes

next_k:
.set i, 0
.rept TILES
.alias part, from_a[i * DWORDS:(i + 1) * DWORDS - 1]
    load part, a_at[i], a
.alias part, from_b[i * DWORDS:(i + 1) * DWORDS - 1]
    load part, b_at[i], b
    v_add_u32 a_at[i], 4 * DWORDS * GROUPS, a_at[i]
    v_add_u32 b_at[i], 4 * DWORDS * GROUPS, b_at[i]
.set i, i + 1
.endr
.macro name_tile
.alias tile, sums[(i * TILES + j) * SUM_DWORDS:(i * TILES + j + 1) * SUM_DWORDS - 1]
.endm
.macro multiply
    name_tile
.alias part_of_a, from_a[i * DWORDS:(i + 1) * DWORDS - 1]
.alias part_of_b, from_b[j * DWORDS:(j + 1) * DWORDS - 1]
    product tile, part_of_a, part_of_b
.endm
    each_tile multiply
    s_sub_u32 left_to_do, left_to_do, 4 * DWORDS * GROUPS
    s_cmp_lg_u32 left_to_do, 0
    s_cbranch_scc1 next_k

    // A lane holds runs of four rows of its column, or single rows of 64 bits.
    v_lshl_add_u32 group, group, 2 - 2 * WIDE, top
    v_add_u32 line, left, line
.macro store
    name_tile
.set item, 0
.rept SUMS
.if WIDE
    v_add_u32 at, i * SIZE + GROUPS * item, group
.else
    v_add_u32 at, i * SIZE + 4 * GROUPS * (item / 4) + item % 4, group
.endif
    v_mul_lo_u32 at, at, n
    v_add_lshl_u32 at, at, line, 2 + WIDE
.if WIDE
    global_store_dwordx2 at, tile[2 * item:2 * item + 1], c offset:8 * j * SIZE
.else
    global_store_dword at, tile[item], c offset:4 * j * SIZE
.endif
.set item, item + 1
.endr
.endm
    each_tile store
.end_kernel
