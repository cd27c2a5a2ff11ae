#include "emulator/lifter/primitive.hpp"

#include <string>

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Module.h>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::lifter {
namespace {

/// One function a signature, and one attribute set.
llvm::FunctionCallee declare(llvm::FunctionType* type, bool pure) {
  std::string name = Placeholder::prefix.str() + (pure ? "pure " : "");
  llvm::raw_string_ostream(name) << *type;
  llvm::FunctionCallee callee = Builder::current().function.getParent()->getOrInsertFunction(name, type);
  auto* function = llvm::cast<llvm::Function>(callee.getCallee());
  function->setDoesNotThrow();
  if (pure) make_pure(*function);
  return callee;
}

ir::Type type_of_real(ir::Value real) {
  return real->getType()->getScalarType()->isFloatTy() ? ir::Type::f32 : ir::Type::f64;
}

}  // namespace

std::string name_of(const Site& site) {
  constexpr std::array names{"input",        "lane_id",     "ballot",     "unballot", "any",     "read_lane", "permute",
                             "gather_lanes", "estimate",    "real_part",  "meaning",  "matrix",  "window",    "access",
                             "barrier",      "pace",        "gws",        "clock",    "sleep",   "trap",      "end",
                             "poll",         "memory_wait", "invalidate", "release",  "acquire", "remark"};
  static_assert(names.size() == static_cast<size_t>(Primitive::remark) + 1);
  if (site.primitive != Primitive::access) return names[static_cast<size_t>(site.primitive)];
  const AccessKind kind = site.access;
  return fmt::format("{}{} {}", site.watches ? "watching " : "", kind.space == Space::lds ? "lds" : "global",
                     kind.atomic()   ? "atomic"
                     : kind.writes() ? "store"
                                     : "load");
}

ir::Values Primitives::emit(Site site, const ir::Values& operands, ir::Type result, unsigned results, bool per_lane) {
  Builder& b = Builder::current();
  // Equal pure primitives share a site, so that LLVM can merge them.
  size_t index = sites_.size();
  if (is_pure(site.primitive)) {
    index = pure_sites_.try_emplace({site.primitive, site.input, site.index, site.permutation}, index).first->second;
  }
  if (index == sites_.size()) {
    site.pc = pc_;
    site.watches = watches_ && site.primitive == Primitive::access;
    sites_.push_back(site);
  }

  ir::Values arguments{b.getInt32(index)};
  llvm::append_range(arguments, operands);
  llvm::Type* type = results == 0 ? b.getVoidTy() : b.type(result, per_lane);
  if (results > 1) type = llvm::ArrayType::get(type, results);
  ir::Value call = b.CreateCall(
      declare(llvm::FunctionType::get(type, types_of(arguments), false), is_pure(site.primitive)), arguments);

  ir::Values values;
  for (unsigned i = 0; i < results; ++i) values.push_back(results == 1 ? call : b.CreateExtractValue(call, i));
  return values;
}

U32 Primitives::input(Input input, unsigned index) {
  return U32(emit({.primitive = Primitive::input, .input = input, .index = index}, {}, ir::Type::i32, 1)[0]);
}

U32 Primitives::lane_id() {
  Builder& b = Builder::current();
  if (b.lanes == wave_size) return U32(b.CreateStepVector(b.type(ir::Type::i32, true)));
  return U32(emit({Primitive::lane_id}, {}, ir::Type::i32, 1, true)[0]);
}

U64 Primitives::ballot(Bit lanes) {
  if (const auto all = ir::known(lanes.value)) return -*all;
  return U64(emit({Primitive::ballot}, {ir::spread(lanes.value)}, ir::Type::i64, 1)[0]);
}

Bit Primitives::unballot(U64 mask) {
  if (const auto bits = ir::known(mask.value); bits == 0 || bits == ~uint64_t{0}) return bits != 0;
  return Bit(emit({Primitive::unballot}, {mask.value}, ir::Type::i1, 1, true)[0]);
}

Bit Primitives::any(Bit lanes) {
  if (!ir::is_vector(lanes.value)) return lanes;
  return Bit(emit({Primitive::any}, {lanes.value}, ir::Type::i1, 1)[0]);
}

U32 Primitives::read_lane(U32 lanes, U32 lane) {
  if (!ir::is_vector(lanes.value)) return lanes;
  return U32(emit({Primitive::read_lane}, {lanes.value, (lane & (wave_size - 1)).value}, ir::Type::i32, 1)[0]);
}

U32 Primitives::permute(U32 lanes, const Permutation& sources) {
  if (!ir::is_vector(lanes.value)) return lanes;
  return U32(emit({.primitive = Primitive::permute, .permutation = sources}, {lanes.value}, ir::Type::i32, 1, true)[0]);
}

U32 Primitives::gather_lanes(U32 lanes, U32 sources) {
  if (!ir::is_vector(lanes.value) || !ir::is_vector(sources.value)) return read_lane(lanes, sources);
  return U32(emit({Primitive::gather_lanes}, {lanes.value, sources.value}, ir::Type::i32, 1, true)[0]);
}

ir::Value Primitives::estimate(Estimate what, ir::Value real) {
  return emit({.primitive = Primitive::estimate, .index = static_cast<unsigned>(what)}, {real}, type_of_real(real), 1,
              ir::is_vector(real))[0];
}

ir::Value Primitives::real_part(RealPart what, const ir::Values& operands) {
  const ir::Type type = what == RealPart::exponent ? ir::Type::i32 : type_of_real(operands[0]);
  return emit({.primitive = Primitive::real_part, .index = static_cast<unsigned>(what)}, operands, type, 1, true)[0];
}

ir::Value Primitives::meaning(Meaning what, Bit exec, const ir::Values& operands) {
  ir::Values all{exec.value};
  llvm::append_range(all, operands);
  return emit({.primitive = Primitive::meaning, .index = static_cast<unsigned>(what)}, all,
              what == Meaning::exponent ? ir::Type::i32 : ir::Type::f32, 1, llvm::any_of(operands, ir::is_vector))[0];
}

ir::Values Primitives::access(Access access) {
  AccessKind& kind = access.kind;
  kind.wide = access.offset->getType()->getScalarSizeInBits() == 64;
  remark_misaligned(access, -kind.address_mask(), [&] {
    return low(access.base + access.displacement) + (kind.wide ? low(U64(access.offset)) : U32(access.offset));
  });
  const auto shaped = [&](ir::Value value) { return kind.scalar ? value : ir::spread(value); };
  ir::Values operands{access.base.value, access.displacement.value, shaped(access.offset), access.limit.value,
                      shaped(access.active.value)};
  llvm::append_range(operands, llvm::map_range(access.data, shaped));
  if (access.has_window()) {
    llvm::append_range(operands, emit({.primitive = Primitive::window, .index = kind.writes() ? 1U : 0U},
                                      {access.base.value}, ir::Type::i64, 3));
  }
  return emit({.primitive = Primitive::access, .access = kind}, operands, ir::Type::i32, kind.dwords_returned(),
              !kind.scalar);
}

Bit Primitives::gws(GwsOperation operation, U32 resource, U32 value) {
  return Bit(emit({.primitive = Primitive::gws, .gws = operation}, {resource.value, value.value}, ir::Type::i1, 1)[0]);
}

U64 Primitives::clock() { return U64(emit({Primitive::clock}, {}, ir::Type::i64, 1)[0]); }

void Primitives::trap(Trap trap) { emit({.primitive = Primitive::trap, .trap = trap}, {}); }

void Primitives::release(AccessKind before) { emit({.primitive = Primitive::release, .access = before}, {}); }

I32 Primitives::poll(Bit idle) { return I32(emit({Primitive::poll}, {idle.value}, ir::Type::i32, 1)[0]); }

void Primitives::remark(Remark remark, const std::function<Bit()>& lanes, const std::function<U64(U32)>& address) {
  if (!has_observer_) return;
  const Bit concerned = lanes();
  const auto tell = [&] {
    const U64 mask = ballot(concerned);
    emit({.primitive = Primitive::remark, .remark = remark},
         {mask.value, (address ? address(low(trailing_zeros(mask))) : 0).value});
  };
  ir::when(any(concerned).value, tell, ir::Odds::nearly_never);
}

void Primitives::remark_misaligned(const Access& access, unsigned alignment, const std::function<U32()>& low_bits) {
  if (alignment == 1) return;
  const AccessKind kind = access.kind;
  remark(
      {.kind = Remark::Kind::misaligned, .space = kind.space, .alignment = static_cast<uint8_t>(alignment)},
      [&] {
        return access.active & ((low_bits() & (alignment - 1)) != 0) &
               (kind.bounded ? U32(access.offset) < access.limit : true);
      },
      [&](U32 lane) {
        const U64 offset = kind.wide ? U64(access.offset) : to<U64>(U32(access.offset));
        return access.base + access.displacement + join(read_lane(low(offset), lane), read_lane(high(offset), lane));
      });
}

}  // namespace gcnkit::lifter
