// Comes before every OpenCL C source.

// OpenCL forbids the keyword, and the compiler would ignore it.
#define register

#define __GCNKIT_INLINE static inline __attribute__((always_inline, nodebug))

// The library's abs_diff overflows under this clang, where the difference needs every bit.
#define __GCNKIT_ABS_DIFF(T, N)                                                     \
  __GCNKIT_INLINE __attribute__((overloadable)) u##T##N abs_diff(T##N a, T##N b) {       \
    return as_u##T##N(max(a, b)) - as_u##T##N(min(a, b));                           \
  }                                                                                 \
  __GCNKIT_INLINE __attribute__((overloadable)) u##T##N abs_diff(u##T##N a, u##T##N b) { return max(a, b) - min(a, b); }
#define __GCNKIT_ABS_DIFFS(N) \
  __GCNKIT_ABS_DIFF(char, N) __GCNKIT_ABS_DIFF(short, N) __GCNKIT_ABS_DIFF(int, N) __GCNKIT_ABS_DIFF(long, N)
__GCNKIT_ABS_DIFFS()
__GCNKIT_ABS_DIFFS(2)
__GCNKIT_ABS_DIFFS(3)
__GCNKIT_ABS_DIFFS(4)
__GCNKIT_ABS_DIFFS(8)
__GCNKIT_ABS_DIFFS(16)

// The library's store a fourth half.
#define vstorea_half3(value, index, base) vstore_half3(value, 0, (base) + 4 * (size_t)(index))
#define vstorea_half3_rte(value, index, base) vstore_half3_rte(value, 0, (base) + 4 * (size_t)(index))
#define vstorea_half3_rtn(value, index, base) vstore_half3_rtn(value, 0, (base) + 4 * (size_t)(index))
#define vstorea_half3_rtp(value, index, base) vstore_half3_rtp(value, 0, (base) + 4 * (size_t)(index))
#define vstorea_half3_rtz(value, index, base) vstore_half3_rtz(value, 0, (base) + 4 * (size_t)(index))

// Once a name is declared, clang no longer supplies its standard forms.
__attribute__((overloadable)) int atomic_inc(volatile __global int*);
__attribute__((overloadable)) uint atomic_inc(volatile __global uint*);
__attribute__((overloadable)) int atomic_inc(volatile __local int*);
__attribute__((overloadable)) uint atomic_inc(volatile __local uint*);

/// gcnc's form: adds 1, wraps to 0 after `limit`, and returns the old value.
__GCNKIT_INLINE __attribute__((overloadable)) uint atomic_inc(volatile __global uint* counter, uint limit) {
  return __builtin_amdgcn_atomic_inc32(counter, limit, __ATOMIC_RELAXED, "agent");
}

__GCNKIT_INLINE uint __gcnkit_groups(void) { return get_num_groups(0) * get_num_groups(1) * get_num_groups(2); }

/// Sets a GWS resource to expect `count` + 1 arrivals.
__GCNKIT_INLINE void gws_init(uint count, uint id) { __builtin_amdgcn_ds_gws_init(count, id); }

/// One arrival for each wave that runs it. The resource then expects every wave of the grid.
__GCNKIT_INLINE void gws_barrier(uint id) {
  const uint group_waves = (get_local_size(0) * get_local_size(1) * get_local_size(2) + 63) / 64;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  __builtin_amdgcn_ds_gws_barrier(__gcnkit_groups() * group_waves - 1, id);
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}

#if __GCNKIT_HAS_GWS__

// The launch has set resource 0 to expect every workgroup.
__GCNKIT_INLINE void __gcnkit_meet(void) {
  __builtin_amdgcn_ds_gws_barrier(__gcnkit_groups() - 1, 0);
}

#else

// OpenCL 1.2 has no variables at program scope, so the assembler makes this one. It has 17 cache lines of 32 dwords.
__asm__(".lcomm __gcnkit_barrier, 17 * 128, 128");
extern __attribute__((visibility("hidden"))) __constant uint __gcnkit_barrier[17 * 32];

__GCNKIT_INLINE __global uint* __gcnkit_line(uint line) {
  ulong address = (ulong)__gcnkit_barrier;
  __asm__("" : "+s"(address));
  return (__global uint*)address + 32 * line;
}

__GCNKIT_INLINE uint __gcnkit_peek(__global uint* word) {
  return __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

__GCNKIT_INLINE uint __gcnkit_add(__global uint* word, uint amount) {
  return __scoped_atomic_fetch_add(word, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

#if __GCNKIT_DIES__ > 1

// This is the barrier of two levels that gcnkit/dies.inc explains.
__GCNKIT_INLINE void __gcnkit_meet(void) {
  const uint dies = __GCNKIT_DIES__, groups = __gcnkit_groups();
  const uint own = __builtin_amdgcn_s_getreg(20 | 3 << 11);  // the four bits of XCC_ID
  __global uint* own_round = __gcnkit_line(dies + 1 + own);
  const uint round = __gcnkit_peek(own_round), parity = round % 2;
  if (__gcnkit_add(__gcnkit_line(own) + parity, 1) == 0) {
    uint total, here = 0;
    do {
      total = 0;
      for (uint die = 0; die < dies; ++die) {
        const uint count = __gcnkit_peek(__gcnkit_line(die) + parity);
        total += count;
        if (die == own) here = count;
      }
    } while (total != groups);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    if (__gcnkit_add(__gcnkit_line(dies) + parity, here) + here == groups) {
      for (uint line = 0; line <= dies; ++line) {
        __scoped_atomic_exchange_n(__gcnkit_line(line) + parity, 0, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
      }
      for (uint die = 0; die < dies; ++die) __gcnkit_add(__gcnkit_line(dies + 1 + die), 1);
    }
  }
  while (__gcnkit_peek(own_round) == round) __builtin_amdgcn_s_sleep(1);
}

#else

__GCNKIT_INLINE void __gcnkit_meet(void) {
  __global uint* round = __gcnkit_line(1);
  const uint last = __gcnkit_groups() - 1, current = __gcnkit_peek(round);
  if (__builtin_amdgcn_atomic_inc32(__gcnkit_line(0), last, __ATOMIC_ACQ_REL, "agent") == last) __gcnkit_add(round, 1);
  while (__gcnkit_peek(round) == current) __builtin_amdgcn_s_sleep(1);
}

#endif
#endif

/// A barrier for the whole grid, which every work-item must reach. It orders global and local memory.
__GCNKIT_INLINE void grid_sync(void) {
#if __GCNKIT_DIES__ > 1
  // The stores need only reach the L2, since one wave of each die writes that back.
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_waitcnt(0);
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#endif
  __builtin_amdgcn_s_barrier();
  if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) {
    __gcnkit_meet();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    __builtin_amdgcn_s_waitcnt(0);
  }
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
