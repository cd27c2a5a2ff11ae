// Without AVX-512, a lane mask goes round a loop as bytes. LLVM would keep its 64 bits in as many scalars.
// RUN: GCNKIT_CPU_FEATURES=-avx512f print_pass cpu widen-masks %s | FileCheck %s --check-prefix=AVX2 --implicit-check-not='phi <64 x i1>'
// RUN: print_pass cpu widen-masks %s | FileCheck %s --check-prefix=AVX512
// AVX2:   phi <64 x i8>
// AVX512: phi <64 x i1>
.kernel chase
.args links: u32*
.group 64
.vgpr at
    v_lshlrev_b32 at, 2, local_id_x
next_link:
    global_load_dword at, at, links
    v_cmpx_ne_u32 vcc, 0, at
    s_cbranch_execnz next_link
.end_kernel
