// The poll pass guards each loop's poll with a count, and tells it whether the turn was idle. A poll's last operand is
// that answer. A turn counts as 1, and on `cpu` as many more in a loop that waits.
// RUN: print_pass cpu propagate %s | FileCheck %s --implicit-check-not='; poll'

// CHECK-LABEL: kernel 'straight'
.kernel straight
.args out: u32*
    global_store_dword local_id_x, local_id_x, out
.end_kernel

// A counted loop is never idle.
// CHECK-LABEL: kernel 'counted'
// CHECK: [[LEFT:%.+]] = sub i32 %{{.+}}, 1{{$}}
// CHECK: [[DUE:%.+]] = icmp sle i32 [[LEFT]], 0
// CHECK-NEXT: br i1 [[DUE]]
// CHECK: i1 false) ; poll
.kernel counted
.args flag: u32*, turns: u32
.vgpr word
counted_loop:
    global_load_dword word, local_id_x, flag glc
    s_waitcnt vmcnt(0)
    s_add_u32 turns, turns, 3
    s_cbranch_scc0 counted_loop
.end_kernel

// A spin that carries no register from turn to turn is always idle, and polls sooner.
// CHECK-LABEL: kernel 'spin'
// CHECK: = sub i32 %{{.+}}, {{[0-9][0-9]+$}}
// CHECK: [[ANY:%.+]] = call {{.*}} zeroinitializer) ; any
// CHECK: [[IDLE:%.+]] = xor i1 [[ANY]], true
// CHECK: i1 [[IDLE]]) ; poll
.kernel spin
.args flag: u32*
.vgpr word
spin_loop:
    global_load_dword word, local_id_x, flag glc
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz spin_loop
.end_kernel

// So does one that polls through the cache.
// CHECK-LABEL: kernel 'invalidating_spin'
// CHECK: = sub i32 %{{.+}}, {{[0-9][0-9]+$}}
// CHECK: ; poll
.kernel invalidating_spin
.args flag: u32*
.vgpr word
invalidating_loop:
    global_load_dword word, local_id_x, flag
    s_waitcnt vmcnt(0)
    buffer_wbinvl1
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz invalidating_loop
.end_kernel

// A walk along a list is idle only if the pointer stays where it is. It waits for no other wave.
// CHECK-LABEL: kernel 'walk'
// CHECK: [[AT:%.+]] = phi <64 x i32>
// CHECK: [[NEXT:%.+]] = call {{.*}} ; global load
// CHECK: = sub i32 %{{.+}}, 1{{$}}
// CHECK: [[MOVED:%.+]] = icmp ne <64 x i32> [[AT]], [[NEXT]]
// CHECK: [[ANY:%.+]] = call {{.*}} [[MOVED]]) ; any
// CHECK: [[IDLE:%.+]] = xor i1 [[ANY]], true
// CHECK: i1 [[IDLE]]) ; poll
.kernel walk
.args list: u32*
.vgpr at
    v_mov_b32 at, local_id_x
walk_loop:
    global_load_dword at, at, list
    v_cmp_ne_u32 vcc, 0, at
    s_cbranch_vccnz walk_loop
.end_kernel

// A turn that stores is not idle, whatever it stores.
// CHECK-LABEL: kernel 'storing'
// CHECK: i1 false) ; poll
.kernel storing
.args flag: u32*, out: u32*
.vgpr word
storing_loop:
    global_load_dword word, local_id_x, flag glc
    global_store_dword local_id_x, word, out
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz storing_loop
.end_kernel

// A swap changes memory only where it finds something other than what it writes.
// CHECK-LABEL: kernel 'lock'
// CHECK: [[OLD:%.+]] = call {{.*}} ; watching global atomic
// CHECK: [[DIFFERS:%.+]] = icmp ne <64 x i32> splat (i32 1), [[OLD]]
// CHECK: [[ANY:%.+]] = call {{.*}} [[DIFFERS]]) ; any
// CHECK: [[IDLE:%.+]] = xor i1 [[ANY]], true
// CHECK: i1 [[IDLE]]) ; poll
.kernel lock
.args mutex: u32*
.vgpr one, old
    v_mov_b32 one, 1
lock_loop:
    global_atomic_swap old, local_id_x, one, mutex glc
    v_cmp_ne_u32 vcc, 0, old
    s_cbranch_vccnz lock_loop
.end_kernel

// On `cuda`, a short loop is unrolled, and the copies share one poll. The loop of the turns that are left over has none.
// RUN: print_pass cuda unroll %s | FileCheck %s --check-prefix=UNROLL
// UNROLL-LABEL: kernel 'arithmetic'
// UNROLL-NOT: ; poll
// UNROLL-COUNT-5: fmul
// UNROLL: ; poll
// UNROLL-NOT: ; poll
// CHECK-LABEL: kernel 'arithmetic'
// CHECK: i1 false) ; poll
.kernel arithmetic
.args out: f32*, turns: u32
.vgpr x
    v_cvt_f32_u32 x, local_id_x
arithmetic_loop:
    v_mul_f32 x, x, x
    s_sub_u32 turns, turns, 1
    s_cbranch_scc0 arithmetic_loop
    global_store_dword local_id_x, x, out
.end_kernel
