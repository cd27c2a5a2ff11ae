// The parts of wave_plain.s, the hand-written kernel for the 2-D wave equation.
//
// A field is an array of rows with no gaps. Its outermost ring is zero, and so is the ring of the `courant` field,
// (v dt / dx)^2. The ring therefore needs no special case: the formula keeps it at zero, and nothing crosses it.
.ifndef wave_inc
.set wave_inc, 1
.include "gcnkit/barrier.inc"

// next = 2 u - previous + courant (north + south + sideways - 4 u). The generated kernels keep this order of
// operations, and so give the same bits. `sideways` is west + east, and is changed.
.macro wave_cell next, previous, centre, courant, north, south, sideways
.scope
.vgpr wave_term
    v_add_f32 wave_term, \north, \south
    v_add_f32 \sideways, wave_term, \sideways
    v_fma_f32 \sideways, -4.0, \centre, \sideways
    v_fma_f32 wave_term, 2.0, \centre, -\previous
    v_fma_f32 \next, \courant, \sideways, wave_term
.end_scope
.endm

// Replaces a cell of `older` with the step after `newer`.
.macro wave_cell_in_memory offset, newer, older
.scope
.vgpr centre, previous, coefficient, north, south, west, east
    v_subrev_u32 north, row_bytes, \offset
    v_add_u32 south, row_bytes, \offset
    v_subrev_u32 west, 4, \offset
    buffer_load_dword south, south, \newer, 0 offen
    buffer_load_dword previous, \offset, \older, 0 offen
    buffer_load_dword coefficient, \offset, courant_buffer, 0 offen
    buffer_load_dword north, north, \newer, 0 offen
    buffer_load_dword centre, \offset, \newer, 0 offen
    buffer_load_dword west, west, \newer, 0 offen
    buffer_load_dword east, \offset, \newer, 0 offen offset:4
    v_add_f32 west, west, east
    wave_cell previous, previous, centre, coefficient, north, south, west
    buffer_store_dword previous, \offset, \older, 0 offen
.end_scope
.endm

// Exchanges two descriptors that differ only in their addresses.
.macro swap_buffers first, second
.scope
.sgpr swapped[2]
    s_mov_b64 swapped, \first[0:1]
    s_mov_b64 \first[0:1], \second[0:1]
    s_mov_b64 \second[0:1], swapped
.end_scope
.endm

// One work-item of the grid tells the host how many steps are left.
.macro report_steps_left report, steps_left
.scope
.keep scc
.sgpr report_buffer[4], report_exec[2]
.vgpr report_value
    s_or_b32 report_exec[0], group_id_x, group_id_y
    s_or_b32 report_exec[0], report_exec[0], grid_barrier_follower
    s_cbranch_scc1 reported
    raw_buffer report_buffer, \report, 4
    s_mov_b64 report_exec, exec
    s_mov_b64 exec, 1
    v_mov_b32 report_value, \steps_left
    buffer_store_dword report_value, off, report_buffer, 0
    s_mov_b64 exec, report_exec
reported:
.end_scope
.endm

.endif
