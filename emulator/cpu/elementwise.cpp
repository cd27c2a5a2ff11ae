// Finds the accesses whose dwords need not be sorted by component.
//
// A lane that loads a float4 gets each component in a register of its own, which costs the host a transposition, and
// another to store it. But suppose that all the components go through the same operations, with nothing but each other
// and scalars, from dense loads to dense stores. It then makes no difference which register and lane carry an element,
// as long as all the accesses agree. So the first register may as well take the first 64 dwords in memory, and so on.

#include "emulator/cpu/memory_lowering.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

class ComponentTracer {
 public:
  explicit ComponentTracer(std::span<const Placeholder> dense) : dense_(dense) {}

  /// Whether the values are made in the same way, each from its own component of some dense loads.
  bool are_alike(const ir::Values& values) {
    if (llvm::all_equal(values)) return ir::is_uniform(values[0]);
    if (const auto known = siblings_.find(values[0]); known != siblings_.end()) return known->second == values;
    auto* first = llvm::dyn_cast<llvm::Instruction>(values[0]);
    if (first == nullptr || !ir::is_vector(first)) return false;
    for (ir::Value value : values) {
      if (!siblings_.try_emplace(value, values).second || value->getValueID() != first->getValueID()) return false;
    }
    if (llvm::isa<llvm::ExtractValueInst>(first)) return are_components(values);
    const auto is_alike = [&](ir::Value value) {
      return first->isSameOperationAs(llvm::cast<llvm::Instruction>(value));
    };
    return is_lanewise(*first) && llvm::all_of(values, is_alike) &&
           llvm::all_of(llvm::seq(first->getNumOperands()), [&](unsigned i) { return are_alike(operands(values, i)); });
  }

  /// Whether nothing else reads what has been traced.
  bool is_closed(const std::vector<llvm::CallInst*>& stores) const {
    const auto is_traced = [&](llvm::User* user) {
      return siblings_.contains(user) || llvm::is_contained(stores, user) ||
             (user->use_empty() && !llvm::cast<llvm::Instruction>(user)->mayHaveSideEffects());
    };
    const auto stays_inside = [&](ir::Value value) { return llvm::all_of(value->users(), is_traced); };
    return llvm::all_of(llvm::make_first_range(siblings_), stays_inside) && llvm::all_of(loads, stays_inside);
  }

  bool has_traced(ir::Value value) const { return siblings_.contains(value); }

  std::vector<llvm::CallInst*> loads;

 private:
  static ir::Values operands(const ir::Values& values, unsigned index) {
    ir::Values found;
    for (ir::Value value : values) found.push_back(llvm::cast<llvm::User>(value)->getOperand(index));
    return found;
  }

  bool are_components(const ir::Values& values) {
    const ir::Values calls = operands(values, 0);
    const auto load =
        std::ranges::find(dense_, calls[0], [](const Placeholder& each) -> ir::Value { return each.call; });
    if (load == dense_.end() || !llvm::all_equal(calls) || load->site.access.dwords() != values.size()) return false;
    loads.push_back(load->call);
    return llvm::all_of(llvm::enumerate(values), [](const auto& each) {
      return llvm::cast<llvm::ExtractValueInst>(each.value())->getIndices()[0] == each.index();
    });
  }

  std::span<const Placeholder> dense_;
  llvm::DenseMap<ir::Value, ir::Values> siblings_;  ///< of each value that has been traced, itself among them
};

}  // namespace

std::vector<llvm::CallInst*> find_elementwise(std::span<const Placeholder> dense) {
  ComponentTracer tracer(dense);
  std::vector<llvm::CallInst*> found;
  for (const Placeholder& call : dense) {
    if (!call.site.access.writes()) continue;
    if (!tracer.are_alike(call.access().data)) return {};
    found.push_back(call.call);
  }
  const auto is_masked_by_data = [&](const Placeholder& call) { return tracer.has_traced(call.access().active.value); };
  if (!tracer.is_closed(found) || llvm::any_of(dense, is_masked_by_data)) return {};
  llvm::append_range(found, tracer.loads);
  return found;
}

ir::Values move_elements(const Access& access, llvm::Value* first_lane) {
  Builder& builder = Builder::current();
  const unsigned dwords = access.kind.dwords();
  const unsigned per_unit = moves_qwords(access.kind) ? 2 : 1;
  auto* units = llvm::FixedVectorType::get(builder.getIntNTy(32 * per_unit), wave_size / per_unit);
  ir::Values results;
  for (unsigned i = 0; i < dwords; ++i) {
    llvm::Value* address = builder.CreateConstGEP1_32(units, first_lane, i);
    if (!access.kind.writes()) {
      llvm::Value* loaded =
          builder.CreateAlignedLoad(units, address, llvm::Align(1), per_unit == 2 || access.kind.coherent);
      results.push_back(builder.CreateBitCast(loaded, builder.type(ir::Type::i32, true)));
      continue;
    }
    std::vector<int> owners;
    for (unsigned dword = 0; dword < wave_size; dword += per_unit) {
      owners.push_back(static_cast<int>((i * wave_size + dword) / dwords));
    }
    builder.CreateMaskedStore(builder.CreateBitCast(access.data[i], units), address, llvm::Align(1),
                              builder.CreateShuffleVector(access.active.value, owners));
  }
  return results;
}

}  // namespace gcnkit::cpu
