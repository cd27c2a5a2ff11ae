// The loads of several turns are in flight together only if no branch lies between them.
// RUN: print_pass cuda emit %s | FileCheck %s
// RUN: print_pass cuda batches %s | FileCheck %s --check-prefix=BATCHES
// RUN: print_pass cuda skips %s | FileCheck %s --check-prefix=SKIPS

.macro advance at
    v_add_co_u32 \at[0], vcc, 4, \at[0]
    v_addc_co_u32 \at[1], vcc, 0, \at[1], vcc
.endm

// The pointer is one 64-bit value again, which is known to stay with its argument. So the kernel looks nothing up,
// and the loads of a round follow each other.
// CHECK-LABEL:   kernel 'counted'
// CHECK-LABEL:   .entry gcn_kernel
// CHECK-NOT:     ld.const
// BATCHES-LABEL: kernel 'counted'
// BATCHES:       phi <2 x i64>
// BATCHES:       {{(.* ; global load at .*[[:space:]]){4}(.*)}}
.kernel counted
.args in: u32*, out: u32*, turns: u32
.group 64
.vgpr at[2], x, sum
    v_mad_u64_u32 at, vcc, local_id_x, 4, in
    v_mov_b32 sum, 0
counted_turn:
    global_load_dword x, at, off
    advance at
    v_add_u32 sum, sum, x
    s_sub_u32 turns, turns, 1
    s_cbranch_scc0 counted_turn
    global_store_byte local_id_x, sum, out
.end_kernel

// Code that does nothing without lanes needs no branch past it.
// CHECK-LABEL: kernel 'harmless'
// SKIPS-LABEL: kernel 'harmless'
// SKIPS-NOT:   br i1
// SKIPS:       ret void
.kernel harmless
.args in: u8*, n: u32
.group 64
.vgpr x
    v_mov_b32 x, 0
    v_cmpx_gt_u32 vcc, n, local_id_x
    s_cbranch_execz past_harmless
    global_load_ubyte x, local_id_x, in
past_harmless:
    s_mov_b64 exec, -1
    global_store_byte local_id_x, x, in
.end_kernel

// A scalar load runs whatever EXEC is, and might fault, so the vote is its predicate.
// SKIPS-LABEL: kernel 'scalar_load'
// SKIPS:       [[VOTE:%[0-9]+]] = {{.*}} ; any
// SKIPS-NOT:   br i1
// SKIPS:       [[ACTIVE:%[0-9]+]] = and i1 true, [[VOTE]]
// SKIPS-NEXT:  i1 [[ACTIVE]], {{.*}} ; global load
.kernel scalar_load
.args in: u32*, n: u32
.group 64
.vgpr x
.sgpr word
    v_mov_b32 x, 0
    v_cmpx_gt_u32 vcc, n, local_id_x
    s_cbranch_execz past_scalar_load
    s_load_dword word, in, 0
    v_mov_b32 x, word
past_scalar_load:
    s_mov_b64 exec, -1
    global_store_byte local_id_x, x, in
.end_kernel
