// Hands values to another workgroup with no barrier and no fence: the reader polls the values themselves.
//
//     handoff_send edge, there, slots, step        // a dword a lane, into the slot at byte offset `there`
//     handoff_receive halo, here, slots, step      // waits until each active lane's slot has that step's
//
// A slot is 8 bytes, aligned to 8: the value and a tag. One store writes both, so a reader that sees the tag has the
// value, and any value can be sent. The tag, an SGPR or a constant, must differ from the one that the slot held
// before: count steps from 1 in zeroed slots, and go on counting in the next launch.
//
// A slot must be read before it is sent to again. Neighbours that send to each other at every step get that from two
// sets of slots, used in turn. Nothing but the value is handed over, so other stores still need fences.
.ifndef handoff_inc
.set handoff_inc, 1

.macro handoff_send value, offset, slots, tag
.scope
.vgpr handoff_slot[2]
    v_mov_b32 handoff_slot[0], \value
    v_mov_b32 handoff_slot[1], \tag
    global_store_dwordx2 \offset, handoff_slot, \slots sc1
.end_scope
.endm

.macro handoff_receive value, offset, slots, tag
.cooperative
.scope
.keep scc
.vgpr handoff_slot[2]
.sgpr handoff_missing[2]
handoff_again:
    global_load_dwordx2 handoff_slot, \offset, \slots sc1
    v_cmp_ne_u32 handoff_missing, \tag, handoff_slot[1]
    s_cmp_lg_u64 handoff_missing, 0
    s_cbranch_scc1 handoff_again
    v_mov_b32 \value, handoff_slot[0]
.end_scope
.endm

.endif
