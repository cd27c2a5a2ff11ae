// Buffer descriptors, for the buffer_* instructions that every generation has.
.ifndef buffer_inc
.set buffer_inc, 1

// Word 3: the channels in order, as 32-bit floats. Before gfx9, a descriptor with no format reads as empty.
.set raw_buffer_format, 0x27fac

// Makes `descriptor` (4 SGPRs) cover `bytes` bytes from `pointer` (2 SGPRs). Beyond them a load gives 0 and a store is
// dropped, which spares a kernel its own range checks. Changes SCC.
.macro raw_buffer descriptor, pointer, bytes
    s_mov_b32 \descriptor[0], \pointer[0]
    s_and_b32 \descriptor[1], \pointer[1], 0xffff
    s_mov_b32 \descriptor[2], \bytes
    s_mov_b32 \descriptor[3], raw_buffer_format
.endm

.endif
