// Fences, and barriers for one workgroup.
//
// A fence orders one wave's own accesses, and waits for no other wave. s_barrier waits for the other waves, and orders
// no access. A barrier that hands data over is therefore a fence and then s_barrier. Every wave of the workgroup must
// reach it, whatever its EXEC. None of these macros changes a register.
.ifndef fences_inc
.set fences_inc, 1

// This wave's LDS accesses are done.
.macro fence_lds
    s_waitcnt lgkmcnt(0)
.endm

// This wave's global accesses are done. Stores have reached the L2, which the whole die shares.
.macro fence_memory
    s_waitcnt vmcnt(0) lgkmcnt(0)                   // flat and scalar accesses count on lgkmcnt
.endm

// Comes before the store or atomic that tells another workgroup to look.
.macro fence_release
.if .gcnkit.has_scope_bits
    buffer_wbl2 sc1                                 // other dies have L2s of their own
.endif
    fence_memory
.endm

// Drops the lines that other workgroups may have changed, from the caches that this CU reads through.
.macro invalidate_caches
.if .gcnkit.has_scope_bits
    buffer_inv sc1
    s_waitcnt vmcnt(0)                              // or the scalar cache could refill from an old line of the L2
.else
    buffer_wbinvl1
.endif
    s_dcache_inv
    fence_memory
.endm

// Comes after the load or atomic that says to look.
.macro fence_acquire
    fence_memory
    invalidate_caches
.endm

// The waves meet, and nothing is promised about memory.
.macro group_barrier_execution
    s_barrier
.endm

.macro group_barrier_lds
    fence_lds
    s_barrier
.endm

// LDS and global memory. A workgroup shares one L1, so vector loads need no invalidation.
.macro group_barrier
    fence_memory
    s_barrier
.endm

.endif
