// The vector comparisons. Each has a twin that also writes EXEC.
#include <string>

#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

template <class V>
void add_vector_comparisons(Rows& rows, std::string_view type) {
  const auto add = [&](std::string_view relation, Bit (*meaning)(V, V)) {
    // The signalling forms differ only in the exceptions that they raise.
    for (std::string name : {"v_cmp_", "v_cmpx_", "v_cmps_", "v_cmpsx_"}) {
      valu(rows, name.append(relation).append("_").append(type), meaning);
    }
  };
  constexpr bool is_real = Real<typename V::Scalar>;
  add("f", [](V, V) { return Bit(false); });
  add(is_real ? "tru" : "t", [](V, V) { return Bit(true); });
  add("eq", [](V a, V b) { return a == b; });
  add(is_real ? "neq" : "ne", [](V a, V b) { return a != b; });
  add("lt", [](V a, V b) { return a < b; });
  add("le", [](V a, V b) { return a <= b; });
  add("gt", [](V a, V b) { return a > b; });
  add("ge", [](V a, V b) { return a >= b; });
  if constexpr (is_real) {
    add("lg", [](V a, V b) { return (a < b) | (a > b); });
    add("o", [](V a, V b) { return ~unordered(a, b); });
    add("u", [](V a, V b) { return unordered(a, b); });
    add("nlg", [](V a, V b) { return ~((a < b) | (a > b)); });
    add("nlt", [](V a, V b) { return ~(a < b); });
    add("nle", [](V a, V b) { return ~(a <= b); });
    add("ngt", [](V a, V b) { return ~(a > b); });
    add("nge", [](V a, V b) { return ~(a >= b); });
  }
}

/// The classes, from bit 0: signalling and quiet NaN; then infinite, normal, denormal and zero, from - to +.
template <Real T>
Bit is_in_class(Val<BitsOf<T>> bits, U32 classes) {
  using Is = Format<T>;
  const auto size = bits & (Is::sign - 1);
  const U32 rank = to<U32>(size != 0) + to<U32>(size >= Is::smallest_normal) + to<U32>(size >= Is::infinity);
  const U32 of_number = select(bits >= Is::sign, 5 - rank, 6 + rank);
  return bit_at(classes, select(size > Is::infinity, to<U32>((size & Is::quiet) != 0), of_number));
}

}  // namespace

void add_compare_rows(Rows& rows) {
  for (const std::string prefix : {"v_cmp_class_", "v_cmpx_class_"}) {
    valu(rows, prefix + "f16", is_in_class<Half>);
    valu(rows, prefix + "f32", is_in_class<float>);
    valu(rows, prefix + "f64", is_in_class<double>);
  }
  add_vector_comparisons<U16>(rows, "u16");
  add_vector_comparisons<I16>(rows, "i16");
  add_vector_comparisons<F16>(rows, "f16");
  add_vector_comparisons<F64>(rows, "f64");
  add_vector_comparisons<U32>(rows, "u32");
  add_vector_comparisons<I32>(rows, "i32");
  add_vector_comparisons<U64>(rows, "u64");
  add_vector_comparisons<I64>(rows, "i64");
  add_vector_comparisons<F32>(rows, "f32");
}

}  // namespace gcnkit::lifter
