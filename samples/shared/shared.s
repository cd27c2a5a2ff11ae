// First steps with LDS, the memory that a workgroup shares.
.include "gcnkit/lds.inc"

// Each of 512 work-items adds its id to one total, and then each reads 0 + 1 + ... + 511 = 130816.
.kernel shared_sum
.args out: u32*
.group 512
.lds total: u32[1]
.vgpr at, sum
    lds_zero total, total.size
    v_mov_b32 at, total
    ds_add_u32 at, local_id_x
    group_barrier_lds                               // without it, a wave would see only some of the additions
    ds_read_b32 sum, at
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, sum, out
.end_kernel

// local[i] = i and local[i + 128] = i + 128, read back by other work-items as 0 to 255. An address is a VGPR plus a
// constant. Both are in bytes, except that ds_read2's two constants count elements.
.kernel constant_offsets
.args out: u32*
.group 128
.lds local: u32[256]
.vgpr at, upper, pair[2]
    v_lshlrev_b32 at, 2, local_id_x
    v_add_u32 upper, 128, local_id_x
    ds_write_b32 at, local_id_x offset:local
    ds_write_b32 at, upper offset:local + 4 * 128
    group_barrier_lds
    v_lshlrev_b32 at, 3, local_id_x
    ds_read2_b32 pair, at offset0:local / 4 offset1:local / 4 + 1
    global_store_dwordx2 at, pair, out
.end_kernel

// buf[1 + id] = 100 + id, and then everybody loads buf[1], which is 100. The two accesses split the address differently
// between the VGPR and the constant, and still meet.
.kernel same_element
.args out: u32*
.group 128
.lds buf: u32[129]
.vgpr at, second, value
    v_lshlrev_b32 at, 2, local_id_x
    v_add_u32 value, 100, local_id_x
    ds_write_b32 at, value offset:buf + 4
    group_barrier_lds
    v_mov_b32 second, buf + 4
    ds_read_b32 value, second
    global_store_dword at, value, out
.end_kernel
