// What the tests of the programs launch. They assemble for every generation.
.include "gcnkit/barrier.inc"

.macro byte_offset at
    s_mul_i32 vcc_lo, group_id_x, group_size_x
    v_add_u32 \at, vcc_lo, local_id_x
    v_lshlrev_b32 \at, 2, \at
.endm

.kernel axpy
.args a: f32, x: f32*, y: f32*
.vgpr at, left, right
    byte_offset at
    global_load_dword left, at, x
    global_load_dword right, at, y
    v_fma_f32 right, a, left, right
    global_store_dword at, right, y
.end_kernel

.kernel store_scalars
.args out: u32*, small: i8, word: u32, wide: i64, scratch: lds u32*
.lds fixed: u32[3]
.vgpr values[4], at
    v_mov_b32 values[0], small
    v_mov_b32 values[1], word
    v_mov_b32 values[2], wide[1]
    v_mov_b32 values[3], scratch
    v_mov_b32 at, 0
    global_store_dwordx4 at, values, out
.end_kernel

.kernel nothing
.args data: u8*
.end_kernel

// Every wave meets the others at resource 3, which the launch has to initialise, and then counts itself.
.kernel meet
.args count: u32*
.group 64
.vgpr last[2], at
    v_mov_b32 last[0], 0
    gws ds_gws_barrier last[0] offset:3
    s_mov_b64 exec, 1
    v_mov_b32 last[0], 1
    v_mov_b32 at, 0
    global_atomic_add at, last[0], count
.end_kernel

.kernel wild
.args data: u32*
.vgpr at
    v_mov_b32 at, 0x7f000000
    global_store_dword at, at, data
.end_kernel

// Counts without end, so that it is no deadlock.
.kernel forever
.args data: u32*
.vgpr at, count
    v_mov_b32 at, 0
    v_mov_b32 count, 0
again:
    v_add_u32 count, 1, count
    global_store_dword at, count, data
    s_branch again
.end_kernel

.kernel trap
.args data: u32*
    s_trap 2
.end_kernel
