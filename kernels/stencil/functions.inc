// The hardware only estimates quotients, roots and powers, and each device does so in its own way. These give the same
// bits everywhere. Their operands are VGPRs, and the result is not one of them.

// Correctly rounded, if no remainder is so small that it is flushed to 0. The sign of a zero is left open.
.macro stencil_refine_quotient quotient, dividend, divisor
.scope
.vgpr reciprocal, error
    v_rcp_f32 reciprocal, \divisor
    v_fma_f32 error, -\divisor, reciprocal, 1.0
    v_fma_f32 reciprocal, error, reciprocal, reciprocal
    v_mul_f32 \quotient, \dividend, reciprocal
.rept 2
    v_fma_f32 error, -\divisor, \quotient, \dividend
    v_fma_f32 \quotient, error, reciprocal, \quotient
.endr
.end_scope
.endm

// Correctly rounded. If an operand is extreme in any lane, the mantissas are divided apart from the exponents.
.macro stencil_divide quotient, dividend, divisor
.scope
.vgpr above, below
.sgpr bits, is_extreme[2]
    stencil_refine_quotient \quotient, \dividend, \divisor
    v_xor_b32 above, \dividend, \divisor
    s_mov_b32 bits, 0x7fffffff
    v_bfi_b32 \quotient, bits, \quotient, above
    s_mov_b32 bits, 0x5d800000                      // 2^60
    v_cmp_gt_f32 is_extreme, |\dividend|, bits
    v_cmp_gt_f32 vcc, |\divisor|, bits
    s_or_b64 is_extreme, is_extreme, vcc
    s_mov_b32 bits, 0x21800000                      // 2^-60
    v_cmp_lt_f32 vcc, |\divisor|, bits
    s_or_b64 is_extreme, is_extreme, vcc
    v_lshl_add_u32 above, \dividend, 1, -1          // which makes 0 the largest
    v_cmp_gt_u32 vcc, 2 * 0x21800000, above
    s_or_b64 vcc, is_extreme, vcc
    s_cbranch_vccz divided
    s_mov_b32 bits, 0x7fffff
    v_bfi_b32 above, bits, \dividend, 1.0
    v_bfi_b32 below, bits, \divisor, 1.0
    stencil_refine_quotient \quotient, above, below
    v_bfe_u32 above, \dividend, 23, 8
    v_bfe_u32 below, \divisor, 23, 8
    v_sub_u32 above, above, below
    v_ldexp_f32 \quotient, \quotient, above
    v_div_fixup_f32 \quotient, \quotient, \divisor, \dividend
divided:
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
