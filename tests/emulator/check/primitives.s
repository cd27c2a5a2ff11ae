// Kernels that lean on every part of one of the include files' primitives.
.include "gcnkit/gws.inc"
.include "gcnkit/ids.inc"
.include "gcnkit/lds.inc"

// In a round, each wave changes its own words, and then reads another's through both caches. Two arrays take turns.
.macro exchange name, barrier_macro
.kernel \name
.args words: u32*, spare: u32*, barrier: u32*, rounds: u32
.group 128
.sgpr first, swapped[2]
.vgpr own, other, value
    grid_barrier_init barrier
.ifc \barrier_macro, rotating_barrier
    rotating_barrier_init
.endif
    absolute_id own
    v_lshlrev_b32 own, 2, own
    v_xor_b32 other, 512 + 256, own
    v_mov_b32 value, 0
next_round:
    global_store_dword own, value, words
    \barrier_macro
    global_load_dword value, other, words
    s_load_dword first, words, 0
    v_add_u32 value, first, value
    s_mov_b64 swapped, words
    s_mov_b64 words, spare
    s_mov_b64 spare, swapped
    s_sub_i32 rounds, rounds, 1
    s_cmp_gt_i32 rounds, 0
    s_cbranch_scc1 next_round
.end_kernel
.endm

exchange by_grid_barrier, grid_barrier
exchange by_rotating_barrier, rotating_barrier

.if .gcnkit.has_gws
.kernel by_mutex
.args words: u32*, barrier: u32*
.group 128
.sgpr first
.vgpr at, value
    grid_barrier_init barrier
    gws_mutex_init 1
    lane_id at
    v_lshlrev_b32 at, 2, at
    gws_mutex_lock 1
    global_load_dword value, at, words
    s_load_dword first, words, 0
    v_add_u32 value, first, value
    global_store_dword at, value, words
    gws_mutex_unlock 1
.end_kernel
.endif

.kernel zeroed_between_uses
.group 128
.lds words: u32[128]
.vgpr other
    v_xor_b32 other, 64, local_id_x
    v_lshlrev_b32 other, 2, other
    ds_write_b32 other, other
    lds_zero words, words.size
    ds_add_u32 other, other
.end_kernel
