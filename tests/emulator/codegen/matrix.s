// The sums of a chain of matrix products stay where they are, which only the speed would otherwise show.
// RUN: print_pass cuda matrices %s --mcpu=gfx942 | FileCheck %s --check-prefix=CUDA
// RUN: print_pass cpu matrices %s --mcpu=gfx942 | FileCheck %s --check-prefix=CPU

.macro chain name, product, dwords
.kernel \name
.args data: u32*, turns: u32
.group 64
.vgpr at, factors[4], sums[\dwords]
    v_lshlrev_b32 at, 4, local_id_x
    global_load_dwordx4 factors, at, data
    \product sums, factors[0:1], factors[2:3], 0
again:
    \product sums, factors[0:1], factors[2:3], sums
    \product sums, factors[2:3], factors[0:1], sums
    s_sub_u32 turns, turns, 1
    s_cbranch_scc0 again
    global_store_dwordx2 at, sums[0:1], data
    global_store_dwordx2 at, sums[\dwords - 2:\dwords - 1], data offset:8
.end_kernel
.endm

// CUDA-LABEL:   kernel 'small'
// CUDA-NOT:     shfl
// CUDA-COUNT-6: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// CUDA-NOT:     shfl
//
// CPU-LABEL:    kernel 'small'
// CPU:          call void @"product
// CPU-NOT:      {{phi|load}} <64 x i32>
// CPU:          call void @"product
// CPU-NOT:      load <64 x i32>
// CPU:          call void @"product
// CPU-NOT:      load <64 x i32>
// CPU:          br i1
chain small, v_mfma_f32_16x16x16_f16, 4

// The factors are rearranged before the loop, and the sums after it.
// CUDA-LABEL: kernel 'large'
// CUDA:       shfl
// CUDA:       phi i32
// CUDA-NOT:   shfl
// CUDA:       mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32
// CUDA-NOT:   shfl
// CUDA:       br i1
// CUDA:       shfl
chain large, v_mfma_f32_32x32x8_bf16, 16
