// What `cpu` makes of an access, by the form of its addresses. Any slower form would still give the right results.
// RUN: print_pass cpu optimise %s | FileCheck %s --check-prefixes=CHECK,AVX512 --implicit-check-not='{{call .*(gather|scatter)}}'
// RUN: GCNKIT_CPU_FEATURES=-avx512f print_pass cpu optimise %s | FileCheck %s --check-prefixes=CHECK,AVX2 --implicit-check-not='{{call .*(gather|scatter)}}'

// A unit stride is one vector load. No lane is compared with anything, here or on the way to the general case.
// CHECK-LABEL: kernel 'unit_stride'
// CHECK-NOT:   icmp {{.*}} x i
// CHECK:       load <64 x i32>, ptr %{{[0-9]+}}, align 1{{$}}
// CHECK-NOT:   icmp {{.*}} x i
.kernel unit_stride
.args in: u32*, start: u32
.group 64
.vgpr at, x
    v_lshl_add_u32 at, local_id_x, 2, start
    global_load_dword x, at, in
    global_store_dword at, x, in offset:256
.end_kernel

// Such an access lies behind one scalar comparison, which covers its 256 bytes: in 1024 of LDS, 769 starts are inside.
// CHECK-LABEL:   kernel 'one_check'
// CHECK:         [[INSIDE:%[0-9]+]] = icmp ult i32 %{{[0-9]+}}, 769
// CHECK-NEXT:    br i1 [[INSIDE]], label %[[DIRECT:[0-9]+]]
// CHECK:         {{^}}[[DIRECT]]:
// CHECK-NOT:     br {{i1|label}}
// CHECK-COUNT-4: store <16 x i32>
.kernel one_check
.args start: u32
.group 64
.lds words: u32[256]
.vgpr at
    v_lshl_add_u32 at, local_id_x, 2, start
    ds_write_b32 at, local_id_x
.end_kernel

// A wave holds four rows of a tile, at a distance that is not known. Each is a load of its own.
// CHECK-LABEL:   kernel 'tile'
// CHECK:         call void @llvm.prefetch
// CHECK-COUNT-4: load <16 x i32>, ptr %{{[0-9]+}}, align 1{{$}}
.kernel tile
.args in: u32*, row_bytes: u32
.group 16, 16
.vgpr at, x
    v_mul_lo_u32 at, local_id_y, row_bytes
    v_lshl_add_u32 at, local_id_x, 2, at
    global_load_dword x, at, in
    global_store_dword at, x, in offset:64
.end_kernel

// A clamped column is taken for a unit stride, if the highest lane is within the bound.
// CHECK-LABEL: kernel 'clamped'
// CHECK-DAG:   [[HIGHEST:%[0-9]+]] = add i32 %{{[0-9]+}}, 63
// CHECK-DAG:   icmp {{u..}} i32 [[HIGHEST]], %
// CHECK-DAG:   load <64 x i32>, ptr %{{[0-9]+}}, align 1{{$}}
.kernel clamped
.args in: u32*, out: u32*, first: u32, last: u32
.group 64
.vgpr at, x
    v_add_u32 at, first, local_id_x
    v_min_u32 at, last, at
    v_lshlrev_b32 at, 2, at
    global_load_dword x, at, in
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, x, out
.end_kernel

// Squares have no such form once they are scaled by an argument. They are gathered and scattered, or go lane by lane.
// CHECK-LABEL: kernel 'irregular'
// AVX512-DAG:  icmp {{u..}} <64 x i32>
// AVX512-DAG:  call <16 x i32> @llvm.x86.avx512.mask.gather
// AVX512-DAG:  call <16 x i32> @llvm.x86.avx512.mask.gather
// AVX512-DAG:  call <16 x i32> @llvm.x86.avx512.mask.gather
// AVX512-DAG:  call <16 x i32> @llvm.x86.avx512.mask.gather
// AVX512-DAG:  call void @llvm.x86.avx512.mask.scatter
// AVX512-DAG:  call void @llvm.x86.avx512.mask.scatter
// AVX512-DAG:  call void @llvm.x86.avx512.mask.scatter
// AVX512-DAG:  call void @llvm.x86.avx512.mask.scatter
// AVX2-NOT:    {{align 1$|masked.store}}
.kernel irregular
.args in: u32*, factor: u32
.group 64
.vgpr at, x
    v_mul_lo_u32 at, local_id_x, local_id_x
    v_mul_lo_u32 at, at, factor
    global_load_dword x, at, in
    global_store_dword at, x, in offset:4
.end_kernel

// A short kernel loops over its waves. Its argument is read before that loop, and its store is in it.
// CHECK-LABEL: kernel 'batch'
// CHECK:       load i32, {{.*}} !invariant.load
// CHECK:       load i32, {{.*}} !gcn.wave
// CHECK-NOT:   !invariant.load
// CHECK:       call void @llvm.{{masked.store|prefetch}}
.kernel batch
.args out: u32*, value: u32
.group 256
.vgpr at, x
    v_lshl_add_u32 at, group_id_x, 8, local_id_x
    v_add_u32 x, value, at
    v_lshlrev_b32 at, 2, at
    global_store_dword at, x, out
.end_kernel
