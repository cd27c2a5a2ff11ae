#include "emulator/lifter/provenance.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Operator.h>

#include "emulator/lifter/builder.hpp"

namespace gcnkit::lifter {
namespace {

bool is_global_access(const std::optional<Placeholder>& call) { return call && call->site.accesses(Space::global); }

/// The taint that a primitive's result has of itself.
Buffers source_taint(const Site& site, const KernelInfo& kernel) {
  const bool may_load_pointer = site.primitive == Primitive::access && site.access.bytes >= sizeof(uint64_t);
  if (may_load_pointer) return any_buffer;
  if (!site.is_input(Input::argument)) return 0;
  for (unsigned number = 0; const ArgumentInfo& argument : kernel.arguments) {
    if (argument.kind != ArgumentInfo::Kind::buffer) continue;
    if (site.index - argument.offset < argument.size) return Buffers{1} << (number % 64);
    ++number;
  }
  return 0;
}

/// Whether a primitive's result may be a part of an address that no buffer argument gave.
bool may_be_stray(const Site& site, const KernelInfo& kernel) {
  if (site.primitive == Primitive::access) return site.access.bytes >= sizeof(uint32_t);
  return site.is_input(Input::entry_address) || (site.is_input(Input::argument) && source_taint(site, kernel) == 0);
}

bool carries_taint(const llvm::Use& use, const Primitives& primitives) {
  llvm::User* user = use.getUser();
  return !user->getType()->isIntOrIntVectorTy(1) && !is_global_access(Placeholder::match(user, primitives));
}

bool is_choice(const llvm::User* user) { return llvm::isa<llvm::PHINode, llvm::SelectInst>(user); }

class Taints {
 public:
  explicit Taints(const Primitives& primitives) : primitives_(primitives) {}

  void taint(ir::Value source, Buffers buffers) {
    if (!add(source, buffers)) return;
    spread(source, [&](const llvm::Use& use) {
      // The distance between two pointers leads from either to the other.
      const bool is_subtracted = llvm::isa<llvm::SubOperator>(use.getUser()) && use.getOperandNo() == 1;
      return add(use.getUser(), is_subtracted ? any_buffer : buffers_.lookup(use.get()));
    });
  }

  /// All the taints must be known by now.
  void mark_strays(const ir::Values& sources) {
    const auto is_plain_number = [&](ir::Value value) {
      return buffers_.lookup(value) == 0 && !llvm::isa<llvm::UndefValue>(value) &&
             !value->getType()->isIntOrIntVectorTy(1);
    };
    for (const auto& [value, buffers] : buffers_) {
      auto* choice = llvm::cast<llvm::User>(value);
      if (is_choice(choice) && llvm::any_of(choice->operand_values(), is_plain_number)) mark(doubtful_, choice);
    }
    for (ir::Value source : sources) mark(strays_, source);
  }

  Buffers of(ir::Value value) const { return strays_.contains(value) ? any_buffer : buffers_.lookup(value); }

 private:
  bool add(ir::Value value, Buffers buffers) {
    if ((buffers & ~buffers_.lookup(value)) == 0) return false;
    buffers_[value] |= buffers;
    return true;
  }

  /// Marks all that is computed from a value, short of where it becomes an index to what is a pointer for certain.
  void mark(llvm::DenseSet<ir::Value>& marked, ir::Value source) {
    if (!marked.insert(source).second) return;
    const auto is_pointer = [&](ir::Value value) { return buffers_.lookup(value) != 0 && !doubtful_.contains(value); };
    spread(source, [&](const llvm::Use& use) {
      llvm::User* user = use.getUser();
      return (is_choice(user) || llvm::none_of(user->operand_values(), is_pointer)) && marked.insert(user).second;
    });
  }

  /// Follows the uses for which `changes_user` holds.
  void spread(ir::Value source, llvm::function_ref<bool(const llvm::Use&)> changes_user) const {
    for (ir::Values worklist{source}; !worklist.empty();) {
      ir::Value value = worklist.back();
      worklist.pop_back();
      for (const llvm::Use& use : value->uses()) {
        if (carries_taint(use, primitives_) && changes_user(use)) worklist.push_back(use.getUser());
      }
    }
  }

  const Primitives& primitives_;
  llvm::DenseMap<ir::Value, Buffers> buffers_;
  llvm::DenseSet<ir::Value> doubtful_;  ///< tainted on some paths or lanes only
  llvm::DenseSet<ir::Value> strays_;
};

}  // namespace

Provenance::Provenance(const Source& source, const Primitives& primitives) {
  if (source.program.kernel == nullptr || source.shape.buffers_repeat) return;
  const std::vector<Placeholder> calls = Placeholder::all(Builder::current().function, primitives);
  Taints taints(primitives);
  ir::Values strays;
  for (const Placeholder& call : calls) {
    taints.taint(call.call, source_taint(call.site, *source.program.kernel));
    if (may_be_stray(call.site, *source.program.kernel)) strays.push_back(call.call);
  }
  taints.mark_strays(strays);
  for (const Placeholder& call : llvm::make_filter_range(calls, is_global_access)) {
    accesses_[call.call] = taints.of(call.site.access.wide ? call.access().offset : call.access().base.value);
  }
}

}  // namespace gcnkit::lifter
