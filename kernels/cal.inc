// The compute model of the Radeon HD 4000 series (RV770) under CAL, on GCN.
//
// There, LDS is a slot for each thread, which may write only its own and read any. A shared register has one value for
// each lane, common to all the wavefronts of a SIMD. An array of kernels runs in order, and both keep their contents
// from one to the next. Here a workgroup plays the SIMD, both live in its LDS, and the kernels of an array are phases
// of one persistent kernel. The workgroup is one-dimensional, and `.group` gives its size.
.ifndef cal_inc
.set cal_inc, 1
.include "gcnkit/barrier.inc"
.include "gcnkit/fences.inc"

// Slots of `bytes`, a multiple of 16. In `relative` addressing each wavefront has its own 64, and a thread is named by
// its place in the workgroup. In `absolute` addressing all wavefronts share the same 64, and a thread is named by its
// lane; only one wavefront may then write between two fences.
.macro cal_lds bytes, addressing=relative
.if (\bytes) % 16 != 0
.error "a slot must be a multiple of 16 bytes"
.endif
.ifc \addressing, relative
.set cal_slot_count, group_size
.else
.ifnc \addressing, absolute
.error "the addressing must be relative or absolute"
.endif
.set cal_slot_count, 64
.endif
.lds cal_slots: u32[cal_slot_count * (\bytes) / 4]
.sgpr cal_slot_bytes
.vgpr cal_own_slot
    s_mov_b32 cal_slot_bytes, \bytes
.ifc \addressing, relative
    v_mul_u32_u24 cal_own_slot, cal_slot_bytes, local_id_x
.else
    v_and_b32 cal_own_slot, 63, local_id_x
    v_mul_u32_u24 cal_own_slot, cal_slot_bytes, cal_own_slot
.endif
.endm

// lds_write_vec: four VGPRs to this thread's slot, `at` bytes in.
.macro cal_lds_write data, at=0
.irp part, 0, 1, 2, 3
    ds_write_b32 cal_own_slot, \data[\part] offset:cal_slots + (\at) + 4 * \part
.endr
.endm

// lds_read_vec: four VGPRs from the slot of `thread`, a VGPR.
.macro cal_lds_read data, thread, at=0
.scope
.vgpr cal_slot
    v_mul_u32_u24 cal_slot, cal_slot_bytes, \thread
.irp part, 0, 1, 2, 3
    ds_read_b32 \data[\part], cal_slot offset:cal_slots + (\at) + 4 * \part
.endr
.end_scope
.endm

// dcl_shared_temp: `count` shared registers of a dword a lane. They start undefined.
.macro cal_shared_registers count
.lds cal_shared: u32[64 * (\count)]
.vgpr cal_shared_lane
    v_and_b32 cal_shared_lane, 63, local_id_x
    v_lshlrev_b32 cal_shared_lane, 2, cal_shared_lane
.endm

.macro cal_shared_read result, register
    ds_read_b32 \result, cal_shared_lane offset:cal_shared + 256 * (\register)
.endm

// Changes a shared register in one indivisible step. `operation` ends the name of an LDS instruction: write_b32,
// add_u32, max_i32, or_b32.
.macro cal_shared_update operation, register, value
    ds_\operation cal_shared_lane, \value offset:cal_shared + 256 * (\register)
.endm

// Ends one kernel of an array and starts the next. `grid_barrier_init` must come before the first.
.macro cal_next_kernel
    grid_barrier
.endm

.endif
