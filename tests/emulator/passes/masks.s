// The mask pass proves what EXEC is after divergent code, and drops the selects whose other lanes nothing reads. The
// operand of a store before its data is the mask of the lanes that store.
// RUN: print_pass cuda fold %s | FileCheck %s --check-prefix=BEFORE
// RUN: print_pass cuda masks %s | FileCheck %s

// The lanes below 20 enter a loop and leave it one by one. `gather` collects them in `done`.
.macro divergent_loop gather:vararg
.args out: u32*
.sgpr done[2], step
.vgpr x
    v_mov_b32 x, local_id_x
    v_cmpx_gt_u32 vcc, 20, local_id_x
    s_mov_b64 done, 0
    s_mov_b32 step, 0
turn\@:
    s_add_u32 step, step, 1
    v_add_u32 x, step, x
    v_cmp_lt_u32 vcc, 60, x
    \gather
    s_andn2_b64 exec, exec, done
    s_cbranch_execnz turn\@
    s_or_b64 exec, exec, done
    global_store_dword local_id_x, x, out
.endm

// All of them run again after it, which LLVM alone does not see. `done` is then needless.
// BEFORE-LABEL: kernel 'lanes_return'
// BEFORE-COUNT-2: phi <2 x i1>
// CHECK-LABEL: kernel 'lanes_return'
// CHECK: [[ENTERED:%[^ ]+]] = icmp ult <2 x i32> %{{.+}}, splat (i32 20)
// CHECK: phi <2 x i1>
// CHECK-NOT: phi <2 x i1>
// CHECK: <2 x i1> [[ENTERED]], <2 x i32> {{.*}} ; global store
.kernel lanes_return
    divergent_loop s_or_b64 done, done, vcc
.end_kernel

// Here `done` holds only the lanes that left last, so only those of the last turn run again.
// BEFORE-LABEL: kernel 'lanes_are_lost'
// CHECK-LABEL: kernel 'lanes_are_lost'
// CHECK: [[LAST_TURN:%[^ ]+]] = phi <2 x i1>
// CHECK: <2 x i1> [[LAST_TURN]], <2 x i32> {{.*}} ; global store
.kernel lanes_are_lost
    divergent_loop s_mov_b64 done, vcc
.end_kernel

// A sum is made and stored under one mask, so its other lanes do not matter.
// BEFORE-LABEL: kernel 'unread_lanes'
// BEFORE: select <2 x i1>
// BEFORE-LABEL: kernel 'read_lanes'
// CHECK-LABEL: kernel 'unread_lanes'
// CHECK-NOT: select <2 x i1>
// CHECK: ; global store
.macro masked_sum
.args out: u32*, turns: u32
.sgpr saved[2]
.vgpr x
    v_mov_b32 x, 7
    v_cmp_gt_u32 vcc, 20, local_id_x
    s_and_saveexec_b64 saved, vcc
sum_turn\@:
    v_add_u32 x, x, local_id_x
    s_barrier  // keeps the loop from being unrolled
    s_sub_u32 turns, turns, 1
    s_cbranch_scc0 sum_turn\@
.endm

.kernel unread_lanes
    masked_sum
    global_store_dword local_id_x, x, out
.end_kernel

// They do if the store comes after EXEC is restored,
// CHECK-LABEL: kernel 'read_lanes'
// CHECK: [[SUM:%[^ ]+]] = select <2 x i1>
// CHECK: <2 x i32> [[SUM]], {{.*}} ; global store
.kernel read_lanes
    masked_sum
    s_mov_b64 exec, saved
    global_store_dword local_id_x, x, out
.end_kernel

// or if another lane reads them.
// CHECK-LABEL: kernel 'read_across_lanes'
// CHECK: [[SUM:%[^ ]+]] = select <2 x i1>
// CHECK: <2 x i32> [[SUM]], i32 40) ; read_lane
.kernel read_across_lanes
    masked_sum
    v_readlane_b32 turns, x, 40
    v_mov_b32 x, turns
    global_store_dword local_id_x, x, out
.end_kernel
