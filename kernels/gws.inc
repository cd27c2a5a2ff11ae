// More uses of the global wave sync unit: a semaphore, a mutex, and a barrier that rotates three resources.
//
// All of them come after `grid_barrier_init`, which takes resource 0. The unit counts waves, not work-items, and needs
// EXEC not to be 0. Every wave of the grid calls the `_init` macros: one of them sets the resource, and a grid barrier
// holds the rest back until it has. The macros change SCC and M0.
.ifndef gws_inc
.set gws_inc, 1
.include "gcnkit/barrier.inc"
.include "gcnkit/fences.inc"

// Sets a resource's counter, in the first wave of the first workgroup only.
.macro gws_init_once resource, count
.if .gcnkit.has_gws == 0
.error "this needs GWS, which the target lacks"
.endif
.ifndef grid_barrier_follower
.error "call grid_barrier_init first, at the top of the kernel"
.exitm
.endif
.scope
.sgpr gws_place
.vgpr gws_count[2]                                  // a pair, because gfx90a wants an even register
    s_or_b32 gws_place, group_id_x, group_id_y
    s_or_b32 gws_place, gws_place, group_id_z
    s_or_b32 gws_place, gws_place, grid_barrier_follower
    s_cbranch_scc1 gws_not_first
    v_mov_b32 gws_count[0], \count
    gws ds_gws_init gws_count[0] offset:\resource
gws_not_first:
.end_scope
.endm

.macro gws_semaphore_init resource, permits
    gws_init_once \resource, \permits
    grid_barrier
.endm

// Takes a permit, and then sees what was stored before it was given.
.macro gws_semaphore_wait resource
    gws ds_gws_sema_p offset:\resource
    fence_acquire
.endm

.macro gws_semaphore_signal resource
    fence_release
    gws ds_gws_sema_v offset:\resource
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

// The barrier of gcnc's kernels: every wave arrives for itself, and a resource is initialised again before each use.
// It takes resources 1 to 3, and a grid of whole workgroups with at most 4096 waves.
//
// The first wave prepares the next round's resource before it arrives at this round's, so nobody can get there early.
// That resource last served two rounds ago, and every wave has since arrived at another. With only two resources, a
// slow wave might still be leaving it. Without GWS this is `grid_barrier`.
.macro rotating_barrier_init
.if .gcnkit.has_gws
.sgpr rotating_barrier_last, rotating_barrier_resource
    s_mov_b32 rotating_barrier_last, group_size
    s_add_u32 rotating_barrier_last, rotating_barrier_last, 63
    s_lshr_b32 rotating_barrier_last, rotating_barrier_last, 6
    s_add_u32 rotating_barrier_resource, grid_barrier_last, 1
    s_mul_i32 rotating_barrier_last, rotating_barrier_last, rotating_barrier_resource
    s_sub_u32 rotating_barrier_last, rotating_barrier_last, 1
    s_mov_b32 rotating_barrier_resource, 1
    gws_init_once 1, rotating_barrier_last
    grid_barrier
.endif
.endm

.macro rotating_barrier_round this, next, done
.scope
.vgpr rotating_count[2]
    s_cmp_eq_u32 rotating_barrier_resource, \this
    s_cbranch_scc0 another_round
    gws_init_once \next, rotating_barrier_last
    v_mov_b32 rotating_count[0], rotating_barrier_last
    gws ds_gws_barrier rotating_count[0] offset:\this
    s_mov_b32 rotating_barrier_resource, \next
    s_branch \done
another_round:
.end_scope
.endm

.macro rotating_barrier
.if .gcnkit.has_gws
.scope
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
