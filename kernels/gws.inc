// More uses of the global wave sync unit: a semaphore, a mutex, and a barrier that rotates three resources.
//
// All of them come after `grid_barrier_init`, which takes resource 0. They count waves, not work-items, whatever
// EXEC is. Every wave of the grid calls the `_init` macros: one of them sets the resource, and a grid barrier holds the
// rest back until it has. Where the target has no GWS, they use atomics.
.ifndef gws_inc
.set gws_inc, 1
.include "gcnkit/barrier.inc"

// Without GWS a semaphore is a cache line, with two counts that only rise: the permits given, and those asked for.
.set gws_line, 128
.set gws_given, 0
.set gws_asked, 4
.if .gcnkit.has_gws == 0
.lcomm __gcnkit_semaphores, 64 * gws_line, gws_line
.endif

// A wave that asks draws a number, and waits until more permits than that have been given. So none starves.
.macro gws_by_atomics operation, resource, count
.scope
.keep scc
.sgpr gws_counts[4], gws_number, gws_spare
.vgpr gws_value
    variable_buffer gws_counts, __gcnkit_semaphores, 64 * gws_line
    s_mov_b32 gws_spare, (\resource) * gws_line
    v_mov_b32 gws_value, 1
.ifc \operation, ds_gws_init
    v_mov_b32 gws_value, \count
    buffer_atomic_swap gws_value, off, gws_counts, gws_spare offset:gws_given
    v_mov_b32 gws_value, 0
    buffer_atomic_swap gws_value, off, gws_counts, gws_spare offset:gws_asked
.endif
.ifc \operation, ds_gws_sema_v
    buffer_atomic_add gws_value, off, gws_counts, gws_spare offset:gws_given
.endif
.ifc \operation, ds_gws_sema_p
    buffer_atomic_add gws_value, off, gws_counts, gws_spare offset:gws_asked sc0
    v_readfirstlane_b32 gws_number, gws_value
gws_no_permit:
    s_mov_b32 gws_spare, (\resource) * gws_line
    buffer_load_dword gws_value, off, gws_counts, gws_spare offset:gws_given sc1
    v_readfirstlane_b32 gws_spare, gws_value
    s_sub_u32 gws_spare, gws_spare, gws_number
    s_cmp_le_i32 gws_spare, 0
    s_cbranch_scc1 gws_no_permit
.endif
.end_scope
.endm

// The unit needs an active lane. `count`, an SGPR or a constant, is the operand of the instructions that have one.
.macro gws_for_wave operation, resource, count
.scope
.sgpr gws_exec[2]
    s_mov_b64 gws_exec, exec
    s_mov_b64 exec, 1
.if .gcnkit.has_gws == 0
    gws_by_atomics \operation, \resource, \count
.else
.ifb \count
    gws \operation offset:\resource
.else
.vgpr gws_count[2]                                  // a pair, because gfx90a wants an even register
    v_mov_b32 gws_count[0], \count
    gws \operation gws_count[0] offset:\resource
.endif
.endif
    s_mov_b64 exec, gws_exec
.end_scope
.endm

// Sets a resource's counter, in the first wave of the first workgroup only.
.macro gws_init_once resource, count
.ifndef grid_barrier_follower
.error "call grid_barrier_init first, at the top of the kernel"
.exitm
.endif
.scope
.keep scc
.sgpr gws_place
    s_or_b32 gws_place, group_id_x, group_id_y
    s_or_b32 gws_place, gws_place, group_id_z
    s_or_b32 gws_place, gws_place, grid_barrier_follower
    s_cbranch_scc1 gws_not_first
    gws_for_wave ds_gws_init, \resource, \count
gws_not_first:
.end_scope
.endm

.macro gws_semaphore_init resource, permits
    gws_init_once \resource, \permits
    grid_barrier
.endm

// Takes a permit, and then sees what was stored before it was given.
.macro gws_semaphore_wait resource
    gws_for_wave ds_gws_sema_p, \resource
    fence_acquire
.endm

.macro gws_semaphore_signal resource
    fence_release
    gws_for_wave ds_gws_sema_v, \resource
.endm

.macro gws_mutex_init resource
    gws_semaphore_init \resource, 1
.endm

.macro gws_mutex_lock resource
    gws_semaphore_wait \resource
.endm

.macro gws_mutex_unlock resource
    gws_semaphore_signal \resource
.endm

// Along each axis, the last workgroup may be smaller than the others. That makes eight kinds, with a bit for each axis.
.macro gws_count_waves total
.scope
.keep scc
.sgpr gws_kind, gws_groups, gws_items, gws_side
    s_mov_b32 \total, 0
    s_mov_b32 gws_kind, 7
next_kind:
    s_mov_b32 gws_groups, 1
    s_mov_b32 gws_items, 1
.irp axis, x, y, z
.scope
    s_sub_u32 gws_side, group_count_\axis, 1
    s_bitcmp1_b32 gws_kind, '\axis' - 'x'
    s_cbranch_scc1 last_group
    s_mul_i32 gws_groups, gws_groups, gws_side
    s_mul_i32 gws_items, gws_items, group_size_\axis
    s_branch counted
last_group:
    s_mul_i32 gws_side, gws_side, group_size_\axis
    s_sub_u32 gws_side, grid_size_\axis, gws_side
    s_mul_i32 gws_items, gws_items, gws_side
counted:
.end_scope
.endr
    s_add_u32 gws_items, gws_items, 63
    s_lshr_b32 gws_items, gws_items, 6
    s_mul_i32 gws_items, gws_items, gws_groups
    s_add_u32 \total, \total, gws_items
    s_sub_u32 gws_kind, gws_kind, 1
    s_cbranch_scc0 next_kind
.end_scope
.endm

// The barrier of gcnc's kernels: every wave arrives for itself, and a resource is initialised again before each use.
// It takes resources 1 to 3, and a grid of at most 4096 waves.
//
// The first wave prepares the next round's resource before it arrives at this round's, so nobody can get there early.
// That resource last served two rounds ago, and every wave has since arrived at another. With only two resources, a
// slow wave might still be leaving it. Without GWS this is `grid_barrier`.
.macro rotating_barrier_init
.if .gcnkit.has_gws
.sgpr rotating_barrier_last, rotating_barrier_resource
.scope
.keep scc
    gws_count_waves rotating_barrier_last
    s_sub_u32 rotating_barrier_last, rotating_barrier_last, 1
    s_mov_b32 rotating_barrier_resource, 1
    gws_init_once 1, rotating_barrier_last
    grid_barrier
.end_scope
.endif
.endm

.macro rotating_barrier_round this, next, done
.scope
    s_cmp_eq_u32 rotating_barrier_resource, \this
    s_cbranch_scc0 another_round
    gws_init_once \next, rotating_barrier_last
    gws_for_wave ds_gws_barrier, \this, rotating_barrier_last
    s_mov_b32 rotating_barrier_resource, \next
    s_branch \done
another_round:
.end_scope
.endm

.macro rotating_barrier
.if .gcnkit.has_gws
.scope
.keep scc
    fence_release
    rotating_barrier_round 1, 2, rotated
    rotating_barrier_round 2, 3, rotated
    rotating_barrier_round 3, 1, rotated
rotated:
    fence_acquire
.end_scope
.else
    grid_barrier
.endif
.endm

.endif
