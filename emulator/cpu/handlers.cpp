// Lifts each form of instruction by itself, with its registers in memory.
#include "emulator/cpu/handlers.hpp"

#include <llvm/IR/Module.h>

#include "emulator/cpu/codegen.hpp"
#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/passes/passes.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr unsigned file_argument = 1, step_argument = 2;

llvm::Value* in_file(I32 offset) {
  Builder& builder = Builder::current();
  return builder.CreatePtrAdd(builder.function.getArg(file_argument), offset.value);
}

I32 of_step(size_t offset) {
  Builder& builder = Builder::current();
  return I32(builder.load_constant(builder.getInt32Ty(),
                                   builder.CreatePtrAdd(builder.function.getArg(step_argument), U64(offset).value)));
}

/// Two operands may turn out to be one register. That is safe, because every access to the file happens in the row's
/// order, and a row that remembers a source across a write gets what the hardware has read before it.
class RegistersInFile : public Registers {
 public:
  RegistersInFile(Primitives& primitives, bool takes_offset) : primitives_(primitives), takes_offset_(takes_offset) {}

  bool are_in_memory() const override { return true; }

  ir::Value load(File file, U32 index) override {
    if (is_temporary(file, index)) return Registers::load(file, index);
    if (file == File::mask) {
      return primitives_
          .unballot(U64(builder_.CreateAlignedLoad(builder_.getInt64Ty(), place(file, index), alignment(file))))
          .value;
    }
    ir::Value value = builder_.CreateAlignedLoad(builder_.type(ir::Type::i32, file == File::vector), place(file, index),
                                                 alignment(file));
    return file == File::scc ? (U32(value) != 0).value : value;
  }

  void store(File file, U32 index, ir::Value value) override {
    if (is_temporary(file, index)) return Registers::store(file, index, value);
    if (file == File::mask) return;  // Its integer is written too.
    if (file == File::scc) value = to<U32>(Bit(value)).value;
    builder_.CreateAlignedStore(file == File::vector ? ir::spread(value) : value, place(file, index), alignment(file));
  }

  U32 offset(const isa::Instruction& instruction) override {
    return takes_offset_ ? as<U32>(of_step(offsetof(Step, offset))) : Registers::offset(instruction);
  }

 private:
  static bool is_temporary(File file, U32 index) {
    const uint64_t number = ir::known(index.value).value_or(0);
    return file == File::vector && number >= first_temporary && number < first_placed;
  }

  static llvm::Align alignment(File file) {
    return llvm::Align(file == File::vector ? alignof(RegisterFile) : sizeof(uint32_t));
  }

  static llvm::Value* place(File file, U32 index) {
    const int32_t size = file == File::vector ? sizeof(Lanes) : sizeof(uint32_t);
    if (const uint64_t number = ir::known(index.value).value_or(0); number >= first_placed) {
      const I32 first = of_step(offsetof(Step, places) + (number - first_placed) / placed_span * sizeof(int32_t));
      return Builder::current().CreatePtrAdd(in_file(first), U64(number % placed_span * size).value);
    }
    const int32_t start = file == File::vector     ? sizeof(RegisterFile)
                          : file == File::hardware ? offsetof(RegisterFile, hardware)
                          : file == File::scc      ? offsetof(RegisterFile, scc)
                                                   : offsetof(RegisterFile, scalars);
    return in_file(as<I32>(index) * size + start);
  }

  Builder& builder_ = Builder::current();
  Primitives& primitives_;
  bool takes_offset_;
};

/// Does for a handler what the passes `fences` and `polls` do for a whole kernel.
void note_effects(Primitives& primitives) {
  Builder& builder = Builder::current();
  const auto note = [&](size_t flag, Bit happened) {
    llvm::Value* place = in_file(static_cast<int32_t>(flag));
    builder.CreateStore((U32(builder.CreateLoad(builder.getInt32Ty(), place)) | to<U32>(happened)).value, place);
  };
  for (const Placeholder& call : Placeholder::all(builder.function, primitives)) {
    const Site& site = call.site;
    const AccessKind kind = site.access;
    builder.SetInsertPoint(call.call);
    // Nothing moves from one handler to another, so only x86's own reordering is left: a load before a store.
    if (site.accesses(Space::global) && kind.coherent) primitives.release(kind);
    builder.SetInsertPoint(call.call->getNextNode());
    if (has_lasting_effect(site)) {
      note(offsetof(RegisterFile, had_effect), true);
    } else if (site.primitive == Primitive::access && kind.atomic()) {
      note(offsetof(RegisterFile, had_effect), primitives.any(changed_memory(call)));
    } else if (site.primitive == Primitive::sleep) {
      note(offsetof(RegisterFile, slept), true);
    }
  }
}

bool does_nothing(llvm::Function& handler) {
  auto* exit = llvm::dyn_cast<llvm::ReturnInst>(&handler.front().front());
  return exit != nullptr && ir::known(exit->getReturnValue()) == 1;
}

}  // namespace

std::vector<llvm::Function*> lift_handlers(const Source& source, const Bytecode& code, FloatMode mode,
                                           Primitives& primitives, llvm::Module& module) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  auto* type = llvm::FunctionType::get(llvm::Type::getInt64Ty(module.getContext()), {pointer, pointer, pointer}, false);
  std::vector<llvm::Function*> handlers;
  const auto add_handler = [&](std::string_view name, bool takes_offset, const std::function<U64(WaveBuilder&)>& body) {
    llvm::Function& function = *llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
    function.setDoesNotThrow();
    Builder builder(function, wave_size);
    builder.SetInsertPoint(builder.new_block());
    RegistersInFile registers(primitives, takes_offset);
    WaveBuilder wave(source.program, mode, source.shape.lds_bytes, primitives, registers);
    builder.CreateRet(body(wave).value);
    note_effects(primitives);
    handlers.push_back(&function);
  };

  if (source.shape.watch != Watch::nothing) primitives.expect_observer();
  Refusals refusals(source.program);
  for (size_t i = 0; i < code.forms.size(); ++i) {
    const InstructionForm& form = code.forms[i];
    try {
      add_handler(form.instruction.name(), form.takes_offset, [&](WaveBuilder& wave) {
        if (form.is_paced) primitives.statement(Primitive::pace);
        lift_instruction(wave, form.instruction, form.indexing);
        return wave.exit.address ? *wave.exit.address - wave.entry_address() : to<U64>(wave.exit.taken.value_or(true));
      });
    } catch (const Unsupported& unsupported) {
      refusals.add(*code.first_uses[i], unsupported.what);
    }
  }
  refusals.throw_if_any();
  add_handler("start", false, [&](WaveBuilder& wave) { return to<U64>(start_wave(wave, source.shape)); });
  return handlers;
}

I32 handled_pc() { return of_step(offsetof(Step, pc)); }

void tabulate_handlers(const std::vector<llvm::Function*>& handlers, llvm::Module& module) {
  auto* pointer = llvm::PointerType::getUnqual(module.getContext());
  std::vector<llvm::Constant*> entries;
  for (llvm::Function* handler : handlers) {
    handler->setLinkage(llvm::Function::InternalLinkage);
    const bool is_needed = !does_nothing(*handler);
    entries.push_back(is_needed ? static_cast<llvm::Constant*>(handler) : llvm::ConstantPointerNull::get(pointer));
    if (!is_needed) handler->eraseFromParent();
  }
  auto* type = llvm::ArrayType::get(pointer, entries.size());
  module.insertGlobalVariable(new llvm::GlobalVariable(type, true, llvm::GlobalValue::ExternalLinkage,
                                                       llvm::ConstantArray::get(type, entries), entry_name));
}

}  // namespace gcnkit::cpu
