// Any pass can be dumped and timed from the real program, even when the disk cache has the kernel.
// RUN: cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT && export XDG_CACHE_HOME="$PWD"
// RUN: launch() { gcnkit run --device cpu --grid 64 "$@"; }
// RUN: launch %s && test ! -e gcnkit-passes.log
// RUN: GCNKIT_DUMP_AFTER=fences,emit GCNKIT_TIME_PASSES=1 launch %s
// RUN: FileCheck %s --implicit-check-not=after < gcnkit-passes.log
// CHECK: ; kernel 'meet' after fences
// CHECK: ; barrier at {{.*}}log.s:[[@LINE+19]]
// CHECK: ; kernel 'meet' after emit
// CHECK: entry:
// CHECK: ; kernel 'meet' took {{[0-9.]+}} ms
// CHECK-NEXT: ms lift
// CHECK: ms fences
// CHECK: ms lower
// CHECK: ms emit

// RUN: (GCNKIT_DUMP_AFTER=fence launch %s 2>&1 || echo "status $?") | FileCheck %s --check-prefix=NAME
// NAME: there is no pass 'fence' on this device, whose passes are lift, {{.*}}, emit
// NAME: status 2

// RUN: export GCNKIT_TIME_PASSES=1 GCNKIT_PASS_LOG=missing/log
// RUN: (launch %s 2>&1 || echo "status $?") | FileCheck %s --check-prefix=FILE
// FILE: cannot write the log of passes to missing/log: No such file
// FILE: status 2

.kernel meet
    s_barrier
.end_kernel
