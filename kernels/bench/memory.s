// LDS, global memory and atomics.
.include "gcnkit/buffer.inc"
.include "gcnkit/lanes.inc"
.include "gcnkit/lds.inc"

// Neighbouring lanes read `stride` dwords apart, which is at most 33.
.set lds_row, 4 * 64 * 33

// One wave. Each load gives the address of the next, in the other of two rows; a turn is 16 of them.
.kernel lds_latency
.args out: u32*, stride: u32, turns: u32
.group 64
.lds rows: u8[2][lds_row]
.vgpr at, other, sum
    v_mul_u32_u24 at, stride, local_id_x
    v_lshlrev_b32 at, 2, at
    v_add_u32 other, lds_row, at
    ds_write_b32 at, other
    ds_write_b32 other, at
    group_barrier_lds
    v_mov_b32 sum, 0
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
.rept 16
    ds_read_b32 at, at
.endr
    v_add_u32 sum, sum, at
    s_branch turn
done:
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, sum, out
.end_kernel

// Each dword holds its index. A turn adds up 8 of them a lane, 32 apart, and starts `turns & 7` further on.
.kernel lds_bandwidth
.args out: u32*, stride: u32, turns: u32
.group 256
.lds words: u32[10][256]
.sgpr shift
.vgpr first, at, value[8], sum
    v_lshlrev_b32 at, 2, local_id_x
.irpc row, 0123456789
    v_add_u32 sum, 256 * \row, local_id_x
    ds_write_b32 at, sum offset:1024 * \row
.endr
    group_barrier_lds
    lane_id first
    v_mul_u32_u24 first, stride, first
    v_mov_b32 sum, 0
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
    s_and_b32 shift, turns, 7
    v_add_lshl_u32 at, shift, first, 2
.irpc i, 01234567
    ds_read_b32 value[\i], at offset:128 * \i
.endr
.irpc i, 01234567
    v_add_u32 sum, sum, value[\i]
.endr
    s_branch turn
done:
    absolute_id at
    v_lshlrev_b32 at, 2, at
    global_store_dword at, sum, out
.end_kernel

// A wave covers 4096 bytes. Reading alone gives their sum, and writing alone fills each dword with its byte offset.
.macro stream name, reads, writes
.kernel \name
.args in: u32*, out: u32*
.group 64
.vgpr at, value[16]
    v_lshlrev_b32 at, 4, local_id_x
    v_lshl_add_u32 at, group_id_x, 12, at
.irpc i, 0123
.if \reads
    global_load_dwordx4 value[4 * \i:4 * \i + 3], at, in offset:1024 * \i
.else
.irpc j, 0123
    v_add_u32 value[4 * \i + \j], 1024 * \i + 4 * \j, at
.endr
.endif
.endr
.if \writes
.irpc i, 0123
    global_store_dwordx4 at, value[4 * \i:4 * \i + 3], out offset:1024 * \i
.endr
.else
.irp i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    v_add_u32 value[0], value[0], value[\i]
.endr
    wave_reduce value[0], v_add_u32
    v_lshlrev_b32 at, 2, group_id_x
    s_mov_b64 exec, 1
    global_store_dword at, value[0], out
.endif
.end_kernel
.endm

stream read, 1, 0
stream write, 0, 1
stream copy, 1, 1

// One lane. `zeros` has `bytes` bytes, a power of two. Each load is `step` further on than the last, plus what that one
// gave. A turn is 16 of them, and the result is where the next would be.
.kernel global_latency
.args zeros: u32*, out: u32*, bytes: u32, step: u32, turns: u32
.group 64
.sgpr buffer[4], place, mask
.vgpr loaded, zero
    raw_buffer buffer, zeros, bytes
    s_sub_u32 mask, bytes, 1
    s_mov_b32 place, 0
    v_mov_b32 loaded, 0
    s_mov_b64 exec, 1
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
.rept 16
    buffer_load_dword loaded, loaded, buffer, place offen
    s_add_u32 place, place, step
    s_and_b32 place, place, mask
.endr
    s_branch turn
done:
    v_add_u32 loaded, place, loaded
    v_mov_b32 zero, 0
    global_store_dword zero, loaded, out
.end_kernel

// Every workgroup goes round the same `bytes` bytes, a power of two, in pieces of 4096. Each starts `apart` pieces after
// the one before it. A turn is four pieces, and a work-item adds up the first of its four dwords in each.
.kernel reread
.args in: u32*, out: u32*, bytes: u32, apart: u32, turns: u32
.group 256
.sgpr buffer[4], place, mask
.vgpr at, value[16], sum
    raw_buffer buffer, in, bytes
    s_sub_u32 mask, bytes, 1
    s_mul_i32 place, group_id_x, apart
    s_lshl_b32 place, place, 12
    v_lshlrev_b32 at, 4, local_id_x
    v_mov_b32 sum, 0
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
.irpc i, 0123
    s_and_b32 place, place, mask
    buffer_load_dwordx4 value[4 * \i:4 * \i + 3], at, buffer, place offen
    s_add_u32 place, place, 4096
.endr
.irpc i, 0123
    v_add_u32 sum, sum, value[4 * \i]
.endr
    s_branch turn
done:
    absolute_id at
    v_lshlrev_b32 at, 2, at
    global_store_dword at, sum, out
.end_kernel

// In a turn each work-item adds 1 to counter `id & mask`, where the counters are the grid's or the workgroup's.
.macro count name, in_lds
.kernel \name
.args counters: u32*, mask: u32, turns: u32
.group 256
.vgpr at, one
    absolute_id at
    v_and_b32 at, mask, at
    v_lshlrev_b32 at, 2, at
    v_mov_b32 one, 1
.if \in_lds
.lds local: u32[256]
    lds_zero local, local.size
.endif
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
.if \in_lds
    ds_add_u32 at, one
.else
    global_atomic_add at, one, counters
.endif
    s_branch turn
done:
.if \in_lds
    group_barrier_lds
    v_cmpx_ge_u32 vcc, mask, local_id_x
    ds_read_b32 one, at
    global_atomic_add at, one, counters
.endif
.end_kernel
.endm

count global_atomics, 0
count lds_atomics, 1
