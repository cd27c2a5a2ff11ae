#include "emulator/cuda/ptx_access.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// Returns null if PTX has no such atomic.
const char* atomic_name(AccessKind kind) {
  const bool wide = kind.bytes == 8;
  switch (kind.operation) {
    case Operation::swap: return "exch.b";
    case Operation::compare_swap: return "cas.b";
    case Operation::add:
    case Operation::sub: return "add.u";
    case Operation::smin: return "min.s";
    case Operation::umin: return "min.u";
    case Operation::smax: return "max.s";
    case Operation::umax: return "max.u";
    case Operation::bit_and: return "and.b";
    case Operation::bit_or: return "or.b";
    case Operation::bit_xor: return "xor.b";
    case Operation::inc: return wide ? nullptr : "inc.u";
    case Operation::dec: return wide ? nullptr : "dec.u";
    // PTX's add.f32 flushes denormals in global memory, and keeps them in shared.
    case Operation::float_add: return wide || kind.space == Space::lds ? "add.f" : nullptr;
    case Operation::flushing_float_add: return kind.space == Space::global ? "add.f" : nullptr;
    default: return nullptr;
  }
}

/// PTX promises to keep whole only the elements of a vector, and only in a strong access. ptxas makes one 128-bit
/// instruction of four weak dwords all the same, where two qwords would cost it moves and registers.
bool is_in_qwords(AccessKind kind) {
  return !kind.atomic() && (kind.bytes == 8 || (kind.bytes == 16 && kind.coherent));
}

/// The type of a load or a store, and the registers that it moves.
std::pair<std::string, std::string> data_of(AccessKind kind) {
  if (is_in_qwords(kind)) return kind.bytes == 8 ? std::pair("u64", "qword0") : std::pair("v2.u64", "{qword0, qword1}");
  if (kind.bytes == 16) return {"v4.u32", kind.writes() ? "{$2, $3, $4, $5}" : "{$0, $1, $2, $3}"};
  return {fmt::format("u{}", 8 * kind.bytes), kind.writes() ? "$2" : "$0"};
}

/// The operands are the outputs, the predicate, the address, what is sent, and the outputs of a lane that is off.
std::string instruction_text(AccessKind kind, unsigned outputs, unsigned sent) {
  const bool lds = kind.space == Space::lds;
  const char* space = lds ? "shared" : "global";
  const std::string place = fmt::format("[${}]", outputs + 1);
  if (kind.atomic()) {
    return fmt::format("{}.relaxed.{}.{}.{}{} {}{}, {}${}", outputs != 0 ? "atom" : "red", lds ? "cta" : "gpu", space,
                       atomic_name(kind), 8 * kind.bytes, outputs != 0 ? "$0, " : "", place,
                       sent == 2 ? fmt::format("${}, ", outputs + 3) : "", outputs + 2);
  }
  const auto [type, data] = data_of(kind);
  if (kind.writes()) return fmt::format("st.{}.{} {}, {}", space, type, place, data);
  return fmt::format("ld{}.{}.{} {}, {}", kind.coherent ? ".relaxed.gpu" : "", space, type, data, place);
}

/// These moves mostly cost nothing, where LLVM's shifts would.
std::string with_dwords_paired(AccessKind kind, const std::string& instruction) {
  if (!is_in_qwords(kind)) return instruction;
  std::string before, after;
  for (unsigned i = 0; i < kind.bytes / 8; ++i) {
    const unsigned first = 2 * i + (kind.writes() ? 2 : 0);
    before += fmt::format("mov.b64 qword{}, {{${}, ${}}}; ", i, first, first + 1);
    if (!kind.writes()) after += fmt::format(" mov.b64 {{${}, ${}}}, qword{};", first, first + 1, i);
  }
  return fmt::format("{{ .reg .b64 qword<2>; {}{}{} }}", before, instruction, after);
}

}  // namespace

PtxAccess::PtxAccess(Warp& warp)
    : warp_(warp), builder_(warp.builder), lds_(builder_.function.getParent()->getNamedGlobal("lds")) {
  if (lds_ != nullptr) return;
  lds_ = new llvm::GlobalVariable(*builder_.function.getParent(), llvm::ArrayType::get(builder_.getInt8Ty(), 0), false,
                                  llvm::GlobalValue::ExternalLinkage, nullptr, "lds", nullptr,
                                  llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  lds_->setAlignment(llvm::Align(16));
}

U32 PtxAccess::lds_address() { return U32(builder_.CreatePtrToInt(lds_, builder_.getInt32Ty())); }

ir::Values PtxAccess::perform(const MappedAccess& piece) {
  const AccessKind kind = piece.kind;
  // One thread performs a scalar atomic for all.
  const bool once = kind.scalar && kind.atomic();
  ir::Values operands = kind.writes() ? piece.data : piece.otherwise;
  operands.insert(
      operands.begin(),
      {piece.address.value, (once ? piece.enabled & (warp_.split(warp_.lane_id())[0] == 0) : piece.enabled).value});
  ir::Values results = warp_.for_each_part(operands, [&](const ir::Values& part) {
    MappedAccess own{kind, U64(part[0]), Bit(part[1]), {}};
    (kind.writes() ? own.data : own.otherwise).assign(part.begin() + 2, part.end());
    return kind.atomic() && atomic_name(kind) == nullptr ? by_compare_swap(own) : instruction(own);
  });
  // The shuffle also shows ptxas that what another wave may be changing is the same in every thread.
  if (kind.scalar && kind.coherent) {
    llvm::transform(results, results.begin(), [&](ir::Value word) { return warp_.shuffle(U32(word), 0).value; });
  }
  return results;
}

ir::Values PtxAccess::by_compare_swap(const MappedAccess& piece) {
  const AccessKind kind = piece.kind;
  const unsigned dwords = kind.dwords();
  const auto operand = [&](unsigned first) {
    if (first >= piece.data.size()) return U64(0).value;
    return join(U32(piece.data[first]), dwords == 2 ? U32(piece.data[first + 1]) : 0).value;
  };
  llvm::Value* pointer =
      builder_.CreateIntToPtr(piece.address.value, kind.space == Space::lds ? lds_->getType() : builder_.getPtrTy());
  const U64 old(warp_.call(dwords == 2 ? "gcn_atomic_64" : "gcn_atomic_32",
                           {builder_.CreateAddrSpaceCast(pointer, builder_.getPtrTy()), piece.enabled.value,
                            U8(static_cast<uint8_t>(kind.operation)).value, operand(0), operand(dwords)}));
  ir::Values results{low(old).value, high(old).value};
  results.resize(kind.dwords_returned());
  return results;
}

ir::Values PtxAccess::instruction(const MappedAccess& piece) {
  const auto& [kind, address, enabled, data, otherwise] = piece;
  const bool lds = kind.space == Space::lds;
  const bool pairs = kind.atomic() && kind.bytes == 8;
  ir::Values sent;
  for (size_t i = 0; i < data.size(); i += pairs ? 2 : 1) {
    sent.push_back(pairs ? join(U32(data[i]), U32(data[i + 1])).value : data[i]);
  }
  if (kind.operation == Operation::sub) sent[0] = builder_.CreateNeg(sent[0]);
  const bool exchanges = kind.operation == Operation::swap || kind.operation == Operation::compare_swap;
  const unsigned outputs = kind.atomic() ? (kind.coherent || exchanges ? 1 : 0) : kind.dwords_returned();

  llvm::Type* word = builder_.getIntNTy(pairs ? 64 : 32);
  const std::string word_class = pairs ? "l" : "r";
  std::vector<std::string> constraints(outputs, "=" + word_class);
  constraints.insert(constraints.end(), {"b", lds ? "r" : "l"});
  constraints.insert(constraints.end(), sent.size(), word_class);
  ir::Values operands{enabled.value, lds ? low(address).value : address.value};
  llvm::append_range(operands, sent);
  for (unsigned i = 0; i < outputs; ++i) {
    constraints.push_back(std::to_string(i));
    operands.push_back(otherwise.empty() ? llvm::Constant::getNullValue(word) : otherwise[i]);
  }
  llvm::Type* result = outputs == 0   ? builder_.getVoidTy()
                       : outputs == 1 ? word
                                      : llvm::StructType::get(builder_.getContext(), std::vector(outputs, word));
  llvm::Value* returned = warp_.ptx(
      result, with_dwords_paired(kind, fmt::format("@${} {};", outputs, instruction_text(kind, outputs, sent.size()))),
      fmt::to_string(fmt::join(constraints, ",")), operands);

  if (kind.dwords_returned() == 0) return {};
  // ptxas can get the zeros above a short load wrong. With this mask, LLVM supplies them instead.
  if (kind.bytes < 4) return {bit_field(U32(returned), 0, 8 * kind.bytes).value};
  if (pairs) return {low(U64(returned)).value, high(U64(returned)).value};
  ir::Values results;
  for (unsigned i = 0; i < outputs; ++i) {
    results.push_back(outputs == 1 ? returned : builder_.CreateExtractValue(returned, i));
  }
  return results;
}

}  // namespace gcnkit::cuda
