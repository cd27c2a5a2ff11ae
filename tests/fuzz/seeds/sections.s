.include "gcnkit/fences.inc"
.pushsection .data, "aw"
.org 8, 1
.popsection
.kernel k
group_barrier
.end_kernel
.incbin "LICENSE", 4, 8
