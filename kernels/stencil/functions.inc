// The hardware only estimates quotients, roots and powers, and each device does so in its own way. These give the same
// bits everywhere. Their operands are VGPRs, and the result is not one of them.

// Correctly rounded. The mantissas are divided apart from the exponents, so no remainder is flushed and nothing branches.
// The powers of two are then multiplied in, the larger first lest the product underflow on the way. Inverting the bits of
// the divisor's exponent also takes 0 to infinity and back, which gives the special cases.
.macro stencil_divide quotient, dividend, divisor
.scope
.vgpr above, below, reciprocal, error
.sgpr bits, are_numbers[2]
    s_mov_b32 bits, 0x807fffff
    v_bfi_b32 above, bits, \dividend, 0.5
    v_bfi_b32 below, bits, \divisor, 1.0
    v_rcp_f32 reciprocal, below
    v_mul_f32 \quotient, above, reciprocal
    v_fma_f32 error, -below, reciprocal, 1.0
    v_fma_f32 reciprocal, error, reciprocal, reciprocal
.rept 2
    v_fma_f32 error, -below, \quotient, above
    v_fma_f32 \quotient, error, reciprocal, \quotient
.endr
    s_mov_b32 bits, 0x7f800000
    v_and_b32 above, bits, \dividend
    v_bfi_b32 below, \divisor, 0, bits              // 2 over the divisor's power
.irp choice, max, min
    v_\choice\()_u32 error, above, below
    v_mul_f32 \quotient, \quotient, error
.endr
    v_cmp_o_f32 are_numbers, \dividend, \divisor
    v_cndmask_b32 \quotient, -1, \quotient, are_numbers
.end_scope
.endm

// Correctly rounded: the estimate gives way to a neighbour that is nearer. A small square is scaled up first.
.macro stencil_sqrt root, square
.scope
.vgpr scaled, lower, higher, low_error, high_error
.sgpr is_small[2], is_nearer[2]
    v_mov_b32 lower, 0x1f800000                     // 2^-64
    v_cmp_lt_f32 is_small, \square, lower
    v_mul_f32 scaled, 0x5f800000, \square           // 2^64
    v_cndmask_b32 scaled, \square, scaled, is_small
    v_sqrt_f32 \root, scaled
    v_add_u32 lower, -1, \root
    v_add_u32 higher, 1, \root
    v_fma_f32 low_error, -lower, \root, scaled
    v_fma_f32 high_error, -higher, \root, scaled
    v_cmp_ge_f32 is_nearer, 0, low_error
    v_cndmask_b32 \root, \root, lower, is_nearer
    v_cmp_lt_f32 is_nearer, 0, high_error
    v_cndmask_b32 \root, \root, higher, is_nearer
    v_mul_f32 scaled, 0x2f800000, \root             // 2^-32
    v_cndmask_b32 \root, \root, scaled, is_small
.end_scope
.endm

// Within a unit in the last place: 2^n times a Taylor series in the rest, exponent - n ln 2.
.macro stencil_exp power, exponent
.scope
.vgpr rest, doublings
.sgpr number, is_number[2]
    v_max_f32 rest, -104.0, \exponent
    v_min_f32 rest, 89.0, rest
    v_mul_f32 doublings, 1.442695041, rest
    v_rndne_f32 doublings, doublings
.irp part, -0.693359375, 2.12194440e-4
    s_mov_b32 number, \part
    v_fma_f32 rest, number, doublings, rest
.endr
    v_mov_b32 \power, 1.984126984e-4
.irp coefficient, 1.388888889e-3, 8.333333333e-3, 4.166666667e-2, 1.666666667e-1, 0.5, 1.0, 1.0
    s_mov_b32 number, \coefficient
    v_fma_f32 \power, \power, rest, number
.endr
    v_cvt_i32_f32 doublings, doublings
    v_ldexp_f32 \power, \power, doublings
    v_cmp_o_f32 is_number, \exponent, \exponent
    v_cndmask_b32 \power, \exponent, \power, is_number
.end_scope
.endm
