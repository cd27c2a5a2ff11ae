// Addresses in matrices that are stored by rows, and the places that matrix instructions (MFMA) give their lanes.
//
// A `pitch` is the bytes from one row to the next, in an SGPR or as a constant. Offsets are VGPRs that count bytes, in
// 32 bits. `size` is the rows of an instruction's result: 32 for v_mfma_f32_32x32x8f16, and 16 for its 16x16 kin. The
// macros for MFMA serve the instructions that make one block.
.ifndef matrix_inc
.set matrix_inc, 1
.include "gcnkit/ids.inc"

.macro matrix_require_power_of_2 number, what
.if (\number) <= 0 || ((\number) & ((\number) - 1)) != 0
.error "\what must be a power of 2"
.endif
.endm

.macro matrix_require_mfma_size size
.if (\size) != 16 && (\size) != 32
.error "the size of a matrix instruction's result must be 16 or 32"
.endif
.endm

// As split_index, where `quotient` is another register than `value`.
.macro matrix_split quotient, remainder, value, divisor
    matrix_require_power_of_2 \divisor, "the divisor"
.for matrix_bits, 0, 32
.if (1 << matrix_bits) == (\divisor)
    v_lshrrev_b32 \quotient, matrix_bits, \value
    v_bfe_u32 \remainder, \value, 0, matrix_bits
.endif
.end_for
.endm

// quotient, remainder = value / divisor, value % divisor. The divisor is a constant power of 2. Either result may be in
// the register of `value`.
.macro split_index quotient, remainder, value, divisor
.scope
.vgpr matrix_quotient
    matrix_split matrix_quotient, \remainder, \value, \divisor
    v_mov_b32 \quotient, matrix_quotient
.end_scope
.endm

// The offset of an element of `bytes` bytes. `row` and `column` are VGPRs, SGPRs or constants.
.macro matrix_offset result, row, column, pitch, bytes=4
.scope
.sgpr matrix_factor
.vgpr matrix_rows, matrix_columns
    v_mov_b32 matrix_rows, \row
    s_mov_b32 matrix_factor, \pitch
    v_mul_lo_u32 matrix_rows, matrix_rows, matrix_factor
    v_mov_b32 matrix_columns, \column
    s_mov_b32 matrix_factor, \bytes
    v_mul_lo_u32 matrix_columns, matrix_columns, matrix_factor
    v_add_u32 \result, matrix_rows, matrix_columns
.end_scope
.endm

// Adds `bytes`, an unsigned SGPR or constant, to a pointer in 2 SGPRs.
.macro advance_pointer pointer, bytes
.scope
.keep scc
    s_add_u32 \pointer[0], \pointer[0], \bytes
    s_addc_u32 \pointer[1], \pointer[1], 0
.end_scope
.endm

// Moves a pointer in 2 SGPRs from a matrix's start to one of its elements, however large the matrix is. `row` and
// `column` are SGPRs or constants. It needs gfx9.
.macro advance_to_element pointer, row, column, pitch, bytes=4
.scope
.keep scc
.sgpr matrix_part[2]
.irp matrix_index_and_stride, "\row, \pitch", "\column, \bytes"
    matrix_product matrix_part, \matrix_index_and_stride
    s_add_u32 \pointer[0], \pointer[0], matrix_part[0]
    s_addc_u32 \pointer[1], \pointer[1], matrix_part[1]
.endr
.end_scope
.endm

.macro matrix_product result, index, stride
    s_mov_b32 \result[0], \index
    s_mul_hi_u32 \result[1], \result[0], \stride
    s_mul_i32 \result[0], \result[0], \stride
.endm

// Shares out a tile whose rows have `row_bytes`: work-item `id` takes the id-th piece of `piece` bytes, along the rows.
// Neighbouring lanes so have neighbouring addresses, which memory serves fastest.
.macro tile_offset result, id, row_bytes, piece, pitch
.scope
.vgpr tile_row, tile_piece
    matrix_split tile_row, tile_piece, \id, (\row_bytes) / (\piece)
    matrix_offset \result, tile_row, tile_piece, \pitch, \piece
.end_scope
.endm

// Shuffles the 16-byte pieces of a tile in LDS, so that eight rows have any one column in different banks, without
// padding. Use it on the offsets of both writes and reads. A constant that is added later must be a multiple of eight
// rows. `pitch` is a constant power of 2, from 128 on.
.macro swizzle_offset offset, pitch
.if (\pitch) < 128
.error "a swizzled row needs at least 128 bytes"
.endif
.scope
.vgpr swizzle_row, swizzle_key
    matrix_split swizzle_row, swizzle_key, \offset, \pitch
    v_and_b32 swizzle_key, 7, swizzle_row
    v_lshlrev_b32 swizzle_key, 4, swizzle_key
    v_xor_b32 \offset, \offset, swizzle_key
.end_scope
.endm

// Where the lane finds its `piece` bytes of a factor: of A, or of B if that is stored transposed. `first_row` is that of
// the instruction's tile. A wave takes 64 / size pieces of each row. A piece may hold the terms of several
// instructions, since any order of k gives the same sum if both factors have it.
.macro mfma_factor_offset result, size, piece, pitch, first_row=0
.scope
.vgpr mfma_row, mfma_group
    lane_id mfma_row
    matrix_split mfma_group, mfma_row, mfma_row, \size
    v_add_u32 mfma_row, \first_row, mfma_row
    matrix_offset \result, mfma_row, mfma_group, \pitch, \piece
.end_scope
.endm

// Where the first of the lane's sums belongs, in a tile that starts at offset 0. `bytes` is 8 for f64, and otherwise
// the size of the elements that the sums are stored as.
.macro mfma_result_offset result, size, pitch, bytes=4
    matrix_require_mfma_size \size
.scope
.vgpr mfma_row, mfma_column
    lane_id mfma_column
    matrix_split mfma_row, mfma_column, mfma_column, \size
.if (\bytes) != 8
    v_lshlrev_b32 mfma_row, 2, mfma_row             // a lane holds runs of four rows of its column
.endif
    matrix_offset \result, mfma_row, mfma_column, \pitch, \bytes
.end_scope
.endm

// Stores the sums of one instruction, as the tile that starts `row` rows and `column` columns after `pointer`. Those two
// are constants, and `at` is from mfma_result_offset.
.macro mfma_store sums, size, at, pointer, pitch, row=0, column=0, bytes=4
    matrix_require_mfma_size \size
.if (\bytes) != 4 && (\bytes) != 8
.error "mfma_store stores sums as they are, in 4 or 8 bytes"
.endif
.scope
.sgpr mfma_rows
.vgpr mfma_at
.alias mfma_sums, \sums
.for mfma_item, 0, (\size) * (\size) / 64
.if \bytes == 4
    s_mov_b32 mfma_rows, (\row) + 256 / (\size) * (mfma_item / 4) + mfma_item % 4
.else
    s_mov_b32 mfma_rows, (\row) + 64 / (\size) * mfma_item
.endif
    s_mul_i32 mfma_rows, mfma_rows, \pitch
    v_add_u32 mfma_at, mfma_rows, \at
.if \bytes == 4
    global_store_dword mfma_at, mfma_sums[mfma_item], \pointer offset:4 * (\column)
.else
    global_store_dwordx2 mfma_at, mfma_sums[2 * mfma_item:2 * mfma_item + 1], \pointer offset:8 * (\column)
.endif
.end_for
.end_scope
.endm

// Calls `name` the index-th part of a tuple, where each part has `count` registers.
.macro alias_part name, tuple, index, count
.alias \name, \tuple[(\index) * (\count):(\index + 1) * (\count) - 1]
.endm

.endif
