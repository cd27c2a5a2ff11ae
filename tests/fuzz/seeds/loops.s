.macro fill tuple, count
.for i, \count - 1, -1, -1
    v_mov_b32 \tuple[i], i
.end_for
.endm

.for n, 1, 3
.func sum\n row -> total
    v_mov_b32 total, 0
.for i, 0, 2 * n
    v_add_u32 total, row[i], total
.end_for
.end_func

.kernel k\n
.vgpr row[2 * n], total
    fill row, 2 * n
.for i, 0, 4
.for j, i, 4, 2
.if i + j == 5
.exitm
.endif
again:
    call sum\n(row) -> total
    s_cbranch_vccz again
.end_for
.end_for
    ds_write_b32 local_id_x, total
.end_kernel
.end_for
