// x86 lets a load pass an earlier store. That is the one order for which `cpu` needs an instruction.
// RUN: print_pass cpu lower %s | FileCheck %s

.macro store_then name, access:vararg
.kernel \name
.args flags: u32*
.group 64
.vgpr zero, seen
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, flags
    s_waitcnt vmcnt(0)
    \access
    global_load_dword seen, zero, flags offset:8 glc
    global_store_dword zero, seen, flags offset:12
.end_kernel
.endm

// CHECK-LABEL: kernel 'load'
// CHECK:       fence seq_cst
store_then load, s_nop 0

// An atomic that changes nothing takes no lock, and is then such a load.
// CHECK-LABEL: kernel 'atomic'
// CHECK:       fence seq_cst
store_then atomic, global_atomic_umax seen, zero, zero, flags offset:4 glc

// CHECK-LABEL: kernel 'store'
// CHECK:       fence release
store_then store, global_store_dword zero, zero, flags offset:4
