#include "emulator/cuda/warp.hpp"

#include <algorithm>
#include <optional>

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

namespace gcnkit::cuda {

using namespace lifter;

namespace {

bool shifts_by_one_lane(const isa::Instruction& instruction) {
  const isa::Dpp& dpp = instruction.dpp;
  return dpp.present && dpp.control >= isa::Dpp::wave_shl && dpp.control <= isa::Dpp::wave_ror;
}

}  // namespace

LaneLayout lane_layout_of(const Source& source) {
  if (source.any_instruction(is_matrix)) return LaneLayout::quads;
  return source.any_instruction(shifts_by_one_lane) ? LaneLayout::neighbours : LaneLayout::halves;
}

U32 Warp::special_register(llvm::Intrinsic::ID id) { return U32(builder.CreateIntrinsic(id, {})); }

U32 Warp::thread() { return special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x) & (warp_size - 1); }

U32 Warp::lane_id() {
  const U32 first = lane_of(thread(), 0);
  return merge<U32>({first, first | lane_of(0U, 1)});
}

U64 Warp::ballot(Bit lanes) {
  const auto vote = [&](Bit part) {
    return U32(builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {U32(whole_warp).value, part.value}));
  };
  Pair<Bit> parts = split(lanes);
  if (layout == LaneLayout::quads) {  // Thread t fetches lanes t and t + 32.
    const U32 both = to<U32>(parts[0]) | to<U32>(parts[1]) << 1;
    const auto fetch = [&](U32 lane) { return bit_at(shuffle(both, thread_of(lane)), part_of(lane)); };
    parts = {fetch(thread()), fetch(thread() | warp_size)};
  }
  const U32 first = vote(parts[0]);
  const U32 second = vote(parts[1]);
  return layout == LaneLayout::neighbours ? spaced_bits(first) | spaced_bits(second) << 1 : join(first, second);
}

Bit Warp::threads_in(uint32_t set) {
  return set == 0 || set == whole_warp ? Bit(set != 0) : bit_at(U32(set), thread());
}

Bit Warp::unballot(U64 mask) {
  if (const auto bits = ir::known(mask.value)) {
    Pair<uint32_t> sets{};
    for (unsigned part = 0; part < lanes_per_thread; ++part) {
      for (unsigned thread = 0; thread < warp_size; ++thread) {
        sets[part] |= (*bits >> lane_of(thread, part) & 1) << thread;
      }
    }
    return merge<Bit>({threads_in(sets[0]), threads_in(sets[1])});
  }
  if (layout == LaneLayout::halves) return merge<Bit>({bit_at(low(mask), thread()), bit_at(high(mask), thread())});
  const U32 own = low(mask >> lane_of(thread(), 0));
  return merge<Bit>({bit_at(own, 0), bit_at(own, 1)});
}

Bit Warp::any(Bit condition) {
  if (ir::is_vector(condition.value)) {
    const Pair<Bit> parts = split(condition);
    condition = parts[0] | parts[1];
  }
  if (ir::known(condition.value)) return condition;
  return Bit(builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_any_sync, {U32(whole_warp).value, condition.value}));
}

U32 Warp::shuffle(U32 value, U32 thread) {
  return U32(
      Builder::current().CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_idx_i32,
                                         {U32(whole_warp).value, value.value, thread.value, U32(warp_size - 1).value}));
}

U32 Warp::read_lane(U32 lanes, U32 lane) {
  const Pair<U32> parts = split(lanes);
  return shuffle(select(part_of(lane) != 0, parts[1], parts[0]), thread_of(lane));
}

U32 Warp::gather_lanes(U32 lanes, U32 sources) {
  const Pair<U32> parts = split(lanes);
  Pair<U32> results = split(sources);
  for (U32& result : results) {
    const U32 from = thread_of(result);
    const U32 first = shuffle(parts[0], from);
    result = select(part_of(result) != 0, shuffle(parts[1], from), first);
  }
  return merge(results);
}

Bit Warp::flag(const ByThread& flags) {
  if (std::ranges::count(flags, 0) == 0) return true;
  uint32_t set = 0;
  for (unsigned thread = 0; thread < warp_size; ++thread) set |= (flags[thread] == 1 ? 1U : 0U) << thread;
  return threads_in(set);
}

U32 Warp::shuffle(U32 value, const ByThread& threads) {
  const auto fits = [&](auto source) {
    return llvm::all_of(llvm::seq<int>(warp_size),
                        [&](int t) { return threads[t] < 0 || threads[t] == source(t) % static_cast<int>(warp_size); });
  };
  for (int constant = 0; constant < static_cast<int>(warp_size); ++constant) {
    if (fits([&](int t) { return t + constant; })) return constant == 0 ? value : shuffle(value, thread() + constant);
    if (fits([&](int t) { return t ^ constant; })) return shuffle(value, thread() ^ constant);
    if (fits([&](int) { return constant; })) return shuffle(value, U32(constant));
  }
  // Any other pattern is looked up a bit at a time. That does not depend on the value, so it leaves a loop.
  U32 source = 0;
  for (unsigned bit = 0; 1U << bit < warp_size; ++bit) {
    ByThread plane{};
    std::ranges::transform(threads, plane.begin(), [&](int from) { return from < 0 ? from : from >> bit & 1; });
    source = source | to<U32>(flag(plane)) << bit;
  }
  return shuffle(value, source);
}

// A thread can offer only one of its two lanes to a shuffle. Mostly one shuffle serves, if each offers the right one.
U32 Warp::permute(U32 lanes, const Permutation& sources) {
  const Pair<U32> parts = split(lanes);
  Pair<U32> results = parts;
  const bool parts_agree = llvm::all_of(llvm::seq<unsigned>(warp_size), [&](unsigned thread) {
    return sources[lane_of(thread, 0)] == sources[lane_of(thread, 1)];
  });
  for (unsigned part = 0; part < (parts_agree ? 1 : lanes_per_thread); ++part) {
    ByThread from{};
    ByThread wants_second{};
    ByThread offers_second{};
    for (ByThread* table : {&from, &wants_second, &offers_second}) table->fill(-1);
    bool clash = false;
    for (unsigned thread = 0; thread < warp_size; ++thread) {
      const int source = sources[lane_of(thread, part)];  // NOLINT(bugprone-signed-char-misuse): a small number
      if (source == no_lane) continue;
      from[thread] = static_cast<int>(thread_of<unsigned>(source));
      wants_second[thread] = static_cast<int>(part_of<unsigned>(source));
      clash |= offers_second[from[thread]] == 1 - wants_second[thread];
      offers_second[from[thread]] = wants_second[thread];
    }
    if (clash) {
      const U32 first = shuffle(parts[0], from);
      results[part] = select(flag(wants_second), shuffle(parts[1], from), first);
    } else {
      results[part] = shuffle(select(flag(offers_second), parts[1], parts[0]), from);
    }
  }
  return merge<U32>({results[0], results[parts_agree ? 0 : 1]});
}

ir::Values Warp::for_each_part(const ir::Values& operands, const std::function<ir::Values(const ir::Values&)>& each) {
  if (llvm::none_of(operands, ir::is_vector)) return each(operands);
  Pair<ir::Values> results;
  for (unsigned part = 0; part < lanes_per_thread; ++part) {
    ir::Values own;
    for (ir::Value operand : operands) {
      own.push_back(ir::is_vector(operand) ? builder.CreateExtractElement(operand, part) : operand);
    }
    results[part] = each(own);
  }
  for (size_t i = 0; i < results[0].size(); ++i) {
    results[0][i] = merge<U32>({U32(results[0][i]), U32(results[1][i])}).value;
  }
  return results[0];
}

void Warp::use(ir::Value value) {
  for_each_part({value}, [&](const ir::Values& part) {
    const llvm::Type* type = part[0]->getType();
    ptx(builder.getVoidTy(), "", type->isIntegerTy() ? "r" : (type->isFloatTy() ? "f" : "d"), part);
    return ir::Values{};
  });
}

U32 Warp::copy(U32 dwords) {
  const auto same = [&](const ir::Values& part) { return ir::Values{ptx(builder.getInt32Ty(), "", "=r,0", part)}; };
  return U32(for_each_part({dwords.value}, same)[0]);
}

void Warp::synchronise() { builder.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {U32(whole_warp).value}); }

llvm::Value* Warp::ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                       const ir::Values& operands) {
  return builder.assembly(result, text, constraints, operands, Builder::Effects::some);
}

llvm::Value* Warp::call(llvm::StringRef name, const ir::Values& arguments) {
  return builder.CreateCall(builder.function.getParent()->getFunction(name), arguments);
}

llvm::Function* declare_routine(llvm::FunctionType* type, const std::string& name) {
  llvm::Function& caller = Builder::current().function;
  auto* routine = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, caller.getParent());
  routine->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  routine->addFnAttr(llvm::Attribute::NoInline);
  routine->setConvergent();
  routine->setDoesNotThrow();
  const llvm::Attribute flushing = caller.getFnAttribute("denormal-fp-math-f32");
  if (flushing.isValid()) routine->addFnAttr(flushing);
  return routine;
}

ir::Values call_routine(const std::string& name, const ir::Values& operands,
                        const std::function<ir::Values(const ir::Values&)>& body) {
  Builder& caller = Builder::current();
  llvm::Function* routine = caller.function.getParent()->getFunction(name);
  if (routine == nullptr) {
    // The type of the result is known only from the body, so that starts in a draft.
    llvm::Function* draft = declare_routine(llvm::FunctionType::get(caller.getVoidTy(), types_of(operands), false), "");
    Builder builder(*draft, lanes_per_thread);
    builder.SetInsertPoint(builder.new_block());
    ir::Values parameters;
    llvm::append_range(parameters, llvm::make_pointer_range(draft->args()));
    const ir::Values results = body(parameters);
    llvm::Type* all = llvm::StructType::get(caller.getContext(), types_of(results));
    llvm::Value* returned = llvm::PoisonValue::get(all);
    for (const auto [i, result] : llvm::enumerate(results)) returned = builder.CreateInsertValue(returned, result, i);
    results.empty() ? builder.CreateRetVoid() : builder.CreateRet(returned);
    routine = declare_routine(
        llvm::FunctionType::get(results.empty() ? caller.getVoidTy() : all, types_of(operands), false), name);
    routine->splice(routine->end(), draft);
    for (auto [drafted, parameter] : llvm::zip(parameters, routine->args())) drafted->replaceAllUsesWith(&parameter);
    draft->eraseFromParent();
  }
  llvm::Value* returned = caller.CreateCall(routine, operands);
  ir::Values results;
  for (unsigned i = 0; i < returned->getType()->getNumContainedTypes(); ++i) {
    results.push_back(caller.CreateExtractValue(returned, i));
  }
  return results;
}

}  // namespace gcnkit::cuda
