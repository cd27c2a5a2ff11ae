// What every schedule shares.
//
// The axes are z, y and x, and x runs along memory. `old` holds the fields that change, one after another, and `new` has
// room for their next values. The work is listed at the end of the file, as pieces. Wave w of N takes the pieces w,
// w + N and so on, so any resident grid will do.
.include "gcnkit/barrier.inc"

// An offset that no descriptor covers, even with another added to it. A load from there gives 0, and a store is dropped.
.set NOWHERE, 1 << 30
.set EVENT_BYTES, 32
.set FIRST_EVENT, (PIECES * PIECE_BYTES + EVENT_BYTES - 1) & -EVENT_BYTES

.macro stencil_begin
.args old: f32*, new: f32*, constants: f32*, signals: f32*, barrier: u32*, report: u32*, steps: u32
.group 64, WAVES
.denormals flush
.sgpr tables[2], descriptor[4], wave, first_piece, wave_count, piece, piece_at[2], pass_steps, event_number, next_event
    grid_barrier_init barrier
    s_getpc_b64 tables
    s_add_u32 tables[0], tables[0], stencil_tables@rel32@lo + 4
    s_addc_u32 tables[1], tables[1], stencil_tables@rel32@hi + 12
    s_and_b32 tables[0], tables[0], -EVENT_BYTES    // changes nothing, but shows `cuda` that they are aligned
    s_mov_b32 descriptor[3], raw_buffer_format
.if WAVES == 1
    s_mov_b32 wave, 0
.else
    v_readfirstlane_b32 wave, local_id_y
.endif
    s_mul_i32 first_piece, group_id_x, WAVES
    s_add_u32 first_piece, first_piece, wave
    s_mul_i32 wave_count, group_count_x, WAVES
.ifdef CLAIMED_VGPRS
    // A workgroup that is to have a compute unit to itself claims its registers, so `cuda` saves none for others.
    v_mov_b32 v[CLAIMED_VGPRS - 1], 0
.endif
.endm

// Declares an SGPR for each word of the current piece, and reads it.
.macro stencil_read_piece words:vararg
    s_mul_i32 piece_at[0], piece, PIECE_BYTES
    s_add_u32 piece_at[0], piece_at[0], tables[0]
    s_addc_u32 piece_at[1], tables[1], 0
.set word_at, 0
.irp word, event_number, next_event, \words
.ifnb \word
.ifndef \word
.sgpr \word
.endif
    s_load_dword \word, piece_at, word_at
.set word_at, word_at + 4
.endif
.endr
.endm

.macro stencil_add_constant sum, pair, constant
    s_add_u32 \sum[0], \pair[0], (\constant) & 0xffffffff
    s_addc_u32 \sum[1], \pair[1], ((\constant) >> 32) & 0xffffffff
.endm

// Points `descriptor` at `size` bytes, which begin a constant number of bytes after `base`.
.macro stencil_aim base, start, size
    stencil_add_constant descriptor, \base, \start
    s_and_b32 descriptor[1], descriptor[1], 0xffff
    s_mov_b32 descriptor[2], \size
.endm

.macro stencil_add_64 sum, first, second
    s_add_u32 \sum[0], \first[0], \second[0]
    s_addc_u32 \sum[1], \first[1], \second[1]
.endm

// Widens the signed number in the first half of a pair, and shifts it left.
.macro stencil_widen pair, shift
    s_ashr_i32 \pair[1], \pair[0], 31
    s_lshl_b64 \pair[0:1], \pair[0:1], \shift
.endm

// Takes a place that is less than `most` back into 0 to `size`. `add` and `minimum` are instructions.
.macro stencil_modulo place, size, most, spare, add, minimum
.if (\size) < (\most)
    stencil_modulo \place, 2 * (\size), \most, \spare, \add, \minimum
    \add \spare, -(\size), \place
    \minimum \place, \place, \spare
.endif
.endm

.macro stencil_swap first, second
.scope
.sgpr swapped[2]
    s_mov_b64 swapped, \first
    s_mov_b64 \first, \second
    s_mov_b64 \second, swapped
.end_scope
.endm

// Serves the sources and receivers that are due `now`. An event is those of them that lie in one register of a wave, and
// each has a slot in `signals`. `touch` is a macro that can `take` that register into `value`, or `add` `value` to it.
.macro stencil_serve now, touch, arguments:vararg
.if SLOTS
.scope
.sgpr event[8], event_at
.alias event_lanes, event[0:1]
.alias event_place, event[2:3]
.alias event_slot, event[4]
.alias event_level, event[5]
.alias event_adds, event[6]
.vgpr slot, value
    s_cmp_lg_u32 next_event, \now
    s_cbranch_scc1 served
serve:
    s_mul_i32 event_at, event_number, EVENT_BYTES
    s_add_u32 event_at, event_at, FIRST_EVENT
    s_load_dwordx8 event, tables, event_at
    s_add_u32 event_number, event_number, 1
    s_mov_b32 next_event, event[7]
    s_cmp_lt_u32 event_level, pass_steps
    s_cselect_b64 event_lanes, event_lanes, 0
    v_mov_b32 slot, event_slot
    v_mbcnt_lo_u32_b32 slot, event_lanes[0], slot
    v_mbcnt_hi_u32_b32 slot, event_lanes[1], slot
    v_lshlrev_b32 slot, 2, slot
    v_mov_b32 value, NOWHERE
    v_cndmask_b32 slot, value, slot, event_lanes
    s_cmp_lg_u32 event_adds, 0
    s_cbranch_scc1 add_source
    \touch take, \arguments
    stencil_aim signals, 0, 4 * SLOTS
    buffer_store_dword value, slot, descriptor, 0 offen
    s_branch more
add_source:
    stencil_aim signals, 0, 4 * SLOTS
    buffer_load_dword value, slot, descriptor, 0 offen
    \touch add, \arguments
more:
    s_cmp_eq_u32 next_event, \now
    s_cbranch_scc1 serve
served:
.end_scope
.endif
.endm

// Counts the pass's steps off, and has one work-item tell the host how many are left.
.macro stencil_count_pass
.scope
.vgpr left
    s_sub_u32 steps, steps, pass_steps
    stencil_add_constant signals, signals, 4*SLOTS
    s_cmp_lg_u32 first_piece, 0
    s_cbranch_scc1 reported
    stencil_aim report, 0, 4
    s_mov_b64 exec, 1
    v_mov_b32 left, steps
    buffer_store_dword left, off, descriptor, 0
    s_mov_b64 exec, -1
reported:
.end_scope
.endm
