// Chains of one instruction. Two registers feed each other, so every result depends on the last, and no translator can
// fold the chain: integers follow Fibonacci's rule, and floats go round a circle. A turn is 16 instructions a chain.
//
// `values` holds 16 bytes for each chain of each work-item: a and b, as 64 bits each. They are replaced by the results.
.include "gcnkit/ids.inc"

.macro link instruction, a, b
.ifc \instruction, v_fma_f32
    v_fma_f32 \a[0], \b[0], 0.5, \a[0]
    v_fma_f32 \b[0], \a[0], -0.5, \b[0]
.else
.ifc \instruction, v_fma_f64
    v_fma_f64 \a, \b, 0.5, \a
    v_fma_f64 \b, \a, -0.5, \b
.else
    \instruction \a[0], \a[0], \b[0]
    \instruction \b[0], \b[0], \a[0]
.endif
.endif
.endm

.macro chains instruction, count, is_scalar
.kernel \instruction\()_\count
.args values: u64*, turns: u32
.group 64
.vgpr at
    absolute_id at
    v_lshlrev_b32 at, 6, at
.irpc i, 0123
.if \i < \count
.vgpr a\i[2], b\i[2]
    global_load_dwordx2 a\i, at, values offset:16 * \i
    global_load_dwordx2 b\i, at, values offset:16 * \i + 8
.if \is_scalar
.sgpr scalar_a\i[2], scalar_b\i[2]
    v_readfirstlane_b32 scalar_a\i[0], a\i[0]
    v_readfirstlane_b32 scalar_b\i[0], b\i[0]
.endif
.endif
.endr
turn:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 done
.rept 8
.irpc i, 0123
.if \i < \count && \is_scalar
    link \instruction, scalar_a\i, scalar_b\i
.elseif \i < \count
    link \instruction, a\i, b\i
.endif
.endr
.endr
    s_branch turn
done:
.irpc i, 0123
.if \i < \count
.if \is_scalar
    v_mov_b32 a\i[0], scalar_a\i[0]
    v_mov_b32 b\i[0], scalar_b\i[0]
.endif
    global_store_dwordx2 at, a\i, values offset:16 * \i
    global_store_dwordx2 at, b\i, values offset:16 * \i + 8
.endif
.endr
.end_kernel
.endm

.irp count, 1, 4
.irp instruction, v_add_u32, v_mul_lo_u32, v_fma_f32, v_fma_f64
    chains \instruction, \count, 0
.endr
    chains s_add_u32, \count, 1
    chains s_mul_i32, \count, 1
.endr
