#include "runtime/cuda/memory_lowering.hpp"

#include <bit>

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace gcnkit::cuda {
namespace {

using namespace lifter;

U64 widened(ir::Value offset) { return U64(ir::convert(ir::Convert::zext, offset, ir::Type::i64)); }

/// Null if PTX has no such atomic.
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
    case Operation::float_add: return "add.f";
    default: return nullptr;
  }
}

std::string operand_list(unsigned first, unsigned count) {
  std::vector<std::string> names;
  for (unsigned i = first; i < first + count; ++i) names.push_back(fmt::format("${}", i));
  return count == 1 ? names[0] : fmt::format("{{{}}}", fmt::join(names, ", "));
}

}  // namespace

MemoryLowering::MemoryLowering(Warp& warp, const Primitives& primitives, llvm::Value* workspace)
    : warp_(warp),
      builder_(warp.builder),
      congruence_(builder_.function, primitives, warp.layout),
      workspace_(workspace),
      lds_(new llvm::GlobalVariable(*builder_.function.getParent(), llvm::ArrayType::get(builder_.getInt8Ty(), 0),
                                    false, llvm::GlobalValue::ExternalLinkage, nullptr, "lds", nullptr,
                                    llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED)) {
  lds_->setAlignment(llvm::Align(16));
}

Window MemoryLowering::window(U64 address) {
  const U32 slot = min(high(address) >> (slot_bits - 32), slot_count - 1);
  const auto field = [&](size_t offset) {
    llvm::Value* table = builder_.function.getParent()->getNamedGlobal("gcn_slots");
    llvm::Value* at = builder_.CreateGEP(builder_.getInt8Ty(), table, (slot * sizeof(Slot) + offset).value);
    llvm::LoadInst* load = builder_.CreateLoad(builder_.getInt64Ty(), at);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
    return U64(load);
  };
  const U64 offset = (address & ((uint64_t{1} << slot_bits) - 1)) - slot_lead;
  const U64 size = field(offsetof(Slot, size));
  return {field(offsetof(Slot, backing)) + offset, offset, size - offset};
}

bool MemoryLowering::is_aligned(const Access& access, unsigned unit) const {
  return llvm::all_of(std::array{access.base.value, access.displacement.value, access.offset},
                      [&](ir::Value term) { return congruence_.of(term).is_multiple_of(unit); });
}

bool MemoryLowering::lanes_adjoin(const Access& access) const {
  const AccessKind kind = access.kind;
  if (kind.atomic() || kind.wide || (kind.bytes != 4 && kind.bytes != 8)) return false;
  const std::array terms{access.base.value, access.displacement.value, access.offset, access.limit.value};
  return congruence_.of(access.offset).step == kind.bytes && congruence_.of(access.active.value).step == 0 &&
         llvm::all_of(terms, [&](ir::Value term) { return congruence_.of(term).first_is_multiple_of(2 * kind.bytes); });
}

void MemoryLowering::report_wild(const Access& access, Bit wild, int32_t pc) {
  const U64 address = access.base + access.displacement + widened(access.offset);
  const Warp::Pair<U64> addresses = warp_.split(U64(ir::spread(address.value)));
  const Warp::Pair<U32> ids = warp_.split(select(wild, warp_.lane_id(), wave_size));
  warp_.call("gcn_wild_address", {workspace_, I32(pc).value, U64(std::bit_cast<uint64_t>(access.kind)).value,
                                  ids[0].value, addresses[0].value, ids[1].value, addresses[1].value});
  builder_.CreateUnreachable();
  builder_.SetInsertPoint(builder_.new_block());
}

void MemoryLowering::check_mapped(const Access& access, const Window& window, Bit enabled, bool aligned, int32_t pc) {
  const AccessKind kind = access.kind;
  const uint64_t mask = kind.address_mask();
  const U64 size = window.below + window.above;
  const U64 first = kind.wide ? window.below : window.below + access.displacement;
  const auto leave_if = [&](Bit wild) {
    ir::when((kind.scalar ? wild : warp_.any(wild)).value, [&] { report_wild(access, wild, pc); },
             ir::Odds::nearly_never);
  };
  if (!kind.bounded) {
    const U64 start = kind.wide ? first : first + widened(access.offset);
    return leave_if(enabled & (aligned ? (start | (kind.bytes - 1)) >= size
                                       : (start >= size) | ((start & mask) + (kind.bytes - 1) >= size)));
  }
  // A descriptor seldom changes, and nearly always lies within its buffer. That settles it ahead of any loop.
  const auto as_offset = [&](U64 place) { return low(as<U64>(min(max(as<I64>(place - first), 0), UINT32_MAX))); };
  const U32 lowest = as_offset(0);
  const U32 end = as_offset(size & mask);
  const auto check_lanes = [&] {
    const U32 last = kind.bytes - static_cast<uint32_t>(-mask);
    leave_if(enabled & (U32(access.offset) - lowest >= intrinsic<ir::Function::usub_sat>(end - lowest, last)));
  };
  const bool ends_by_limit = kind.aligned || kind.atomic();
  ir::when((ends_by_limit ? (lowest != 0) | (end < access.limit) : Bit(true)).value, check_lanes,
           ir::Odds::nearly_never);
}

U64 MemoryLowering::look_up(const Access& access, Bit enabled, bool aligned, int32_t pc) {
  if (!access.kind.wide) {
    check_mapped(access, *access.window, enabled, aligned, pc);
    return access.window->host + access.displacement + widened(access.offset);
  }
  const ir::Values found =
      warp_.for_each_part({(U64(access.offset) + access.displacement).value}, [&](const ir::Values& part) {
        const Window around = window(U64(part[0]));
        return ir::Values{around.host.value, around.below.value, around.above.value};
      });
  check_mapped(access, {U64(found[0]), U64(found[1]), U64(found[2])}, enabled, aligned, pc);
  return U64(found[0]);
}

MemoryLowering::Piece MemoryLowering::locate(const Access& access, int32_t pc, bool aligned) {
  const AccessKind kind = access.kind;
  const bool straddles = kind.atomic() && kind.bytes == 8;
  const Bit enabled =
      !kind.bounded
          ? access.active
          : access.active & (U32(access.offset) < intrinsic<ir::Function::usub_sat>(access.limit, straddles ? 4 : 0));
  U64 address = 0;
  if (kind.space == Space::lds) {
    address = to<U64>(U32(builder_.CreatePtrToInt(lds_, builder_.getInt32Ty())) + low(access.displacement) +
                      U32(access.offset));
  } else if (!likely_buffer_) {
    address = look_up(access, enabled, aligned, pc);
  } else {
    const Window buffer = window(*likely_buffer_);
    const U64 room = select(buffer.below < buffer.below + buffer.above, buffer.above, 0);
    const U64 distance = access.base + widened(access.offset) - *likely_buffer_ + access.displacement;
    const Bit outside = enabled & (distance >= intrinsic<ir::Function::usub_sat>(room, kind.bytes - 1));
    address = U64(ir::choose((kind.scalar ? outside : warp_.any(outside)).value,
                             [&] { return ir::Values{look_up(access, enabled, aligned, pc).value}; },
                             [&] { return ir::Values{(buffer.host + distance).value}; }, ir::Odds::nearly_never)[0]);
  }
  const bool exact = is_aligned(access, -kind.address_mask());
  return {kind, exact ? address : address & kind.address_mask(), enabled, access.data};
}

ir::Values MemoryLowering::access(const Access& access, std::optional<U64> likely_buffer, int32_t pc) {
  likely_buffer_ = likely_buffer;
  if (access.kind.writes()) warp_.synchronise();
  ir::Values results = within_limit(access, pc);
  if (access.kind.writes()) warp_.synchronise();
  return results;
}

ir::Values MemoryLowering::within_limit(const Access& access, int32_t pc) {
  const AccessKind kind = access.kind;
  const auto in_whole_units = [&](ir::Value value) { return congruence_.of(value).is_multiple_of(kind.bytes); };
  if (!kind.bounded || kind.dwords() == 1 || kind.atomic()) return whole(access, pc);
  if (kind.bytes == 12) return by_dwords(access, pc);
  if (in_whole_units(access.offset) && in_whole_units(access.limit.value)) return whole(access, pc);
  const U32 offset(access.offset);
  const Bit cut = access.active & (offset < access.limit) & (access.limit - offset < kind.bytes);
  return ir::choose((kind.scalar ? cut : warp_.any(cut)).value, [&] { return by_dwords(access, pc); },
                    [&] { return whole(access, pc); }, ir::Odds::nearly_never);
}

ir::Values MemoryLowering::whole(const Access& access, int32_t pc) {
  const AccessKind kind = access.kind;
  if (lanes_adjoin(access)) return both_lanes(locate(access, pc, true));
  unsigned alignment = std::bit_floor(kind.bytes);
  while (alignment > -kind.address_mask() && !is_aligned(access, alignment)) alignment /= 2;
  return in_aligned_parts(locate(access, pc, alignment == kind.bytes), alignment);
}

// A buffer's GPU address and CUDA's agree in their low bits.
ir::Values MemoryLowering::in_aligned_parts(const Piece& piece, unsigned alignment) {
  const AccessKind kind = piece.kind;
  if (alignment >= kind.bytes) return perform(piece);
  const auto smaller = [&] {
    if (kind.dwords() == 1) return by_bytes(piece);
    ir::Values results;
    for (unsigned i = 0; i < kind.dwords(); ++i) {
      Piece dword{kind, piece.address + 4 * i, piece.enabled, kind.writes() ? ir::Values{piece.data[i]} : ir::Values{}};
      dword.kind.bytes = 4;
      llvm::append_range(results, in_aligned_parts(dword, alignment));
    }
    return results;
  };
  if (kind.bytes == 12) return smaller();
  const Bit awkward = piece.enabled & ((low(piece.address) & (kind.bytes - 1)) != 0);
  return ir::choose((kind.scalar ? awkward : warp_.any(awkward)).value, smaller, [&] { return perform(piece); },
                    ir::Odds::nearly_never);
}

ir::Values MemoryLowering::both_lanes(const Piece& piece) {
  Piece joined{piece.kind, warp_.split(piece.address)[0], warp_.split(piece.enabled)[0], {}};
  joined.kind.bytes *= lanes_a_thread;
  for (unsigned part = 0; part < lanes_a_thread; ++part) {
    for (ir::Value word : piece.data) joined.data.push_back(warp_.split(U32(word))[part].value);
  }
  ir::Values words = instruction(joined);
  const unsigned dwords = piece.kind.dwords_returned();
  for (unsigned i = 0; i < dwords; ++i) words[i] = warp_.merge<U32>({U32(words[i]), U32(words[dwords + i])}).value;
  words.resize(dwords);
  return words;
}

ir::Values MemoryLowering::by_dwords(const Access& access, int32_t pc) {
  ir::Values results;
  for (unsigned i = 0; i < access.kind.dwords(); ++i) {
    Access dword = access;
    dword.kind.bytes = 4;
    dword.displacement = access.displacement + 4 * i;
    dword.limit = intrinsic<ir::Function::usub_sat>(access.limit, 4 * i);
    if (access.kind.writes()) dword.data = {access.data[i]};
    llvm::append_range(results, whole(dword, pc));
  }
  return results;
}

ir::Values MemoryLowering::by_bytes(const Piece& piece) {
  U32 loaded = 0;
  for (unsigned i = 0; i < piece.kind.bytes; ++i) {
    Piece byte{piece.kind, piece.address + i, piece.enabled, {}};
    byte.kind.bytes = 1;
    if (piece.kind.writes()) byte.data = {(U32(piece.data[0]) >> 8 * i).value};
    for (ir::Value result : perform(byte)) loaded = loaded | U32(result) << 8 * i;
  }
  return piece.kind.writes() ? ir::Values{} : ir::Values{loaded.value};
}

ir::Values MemoryLowering::perform(const Piece& piece) {
  const AccessKind kind = piece.kind;
  // One thread performs a scalar atomic for all.
  const bool once = kind.scalar && kind.atomic();
  ir::Values operands = piece.data;
  operands.insert(
      operands.begin(),
      {piece.address.value, (once ? piece.enabled & (warp_.split(warp_.lane_id())[0] == 0) : piece.enabled).value});
  ir::Values results = warp_.for_each_part(operands, [&](const ir::Values& part) {
    const Piece own{kind, U64(part[0]), Bit(part[1]), ir::Values(part.begin() + 2, part.end())};
    return kind.atomic() && atomic_name(kind) == nullptr ? by_compare_swap(own) : instruction(own);
  });
  // The shuffle also shows ptxas that what another wave may be changing is the same in every thread.
  if (kind.scalar && kind.coherent)
    llvm::transform(results, results.begin(), [&](ir::Value word) { return warp_.shuffle(U32(word), 0).value; });
  return results;
}

ir::Values MemoryLowering::by_compare_swap(const Piece& piece) {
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

ir::Values MemoryLowering::instruction(const Piece& piece) {
  const auto& [kind, address, enabled, data] = piece;
  const bool lds = kind.space == Space::lds;
  const bool pairs = kind.atomic() && kind.bytes == 8;
  ir::Values sent;
  for (size_t i = 0; i < data.size(); i += pairs ? 2 : 1)
    sent.push_back(pairs ? join(U32(data[i]), U32(data[i + 1])).value : data[i]);
  if (kind.operation == Operation::sub) sent[0] = builder_.CreateNeg(sent[0]);
  const bool exchanges = kind.operation == Operation::swap || kind.operation == Operation::compare_swap;
  const unsigned outputs = kind.atomic() ? (kind.coherent || exchanges ? 1 : 0) : kind.dwords_returned();

  // The operands are the outputs, the predicate, the address, what is sent, and zeros for the outputs of a lane that is
  // off.
  const char* space = lds ? "shared" : "global";
  const std::string type =
      fmt::format("{}.u{}", kind.dwords() > 1 ? fmt::format(".v{}", kind.dwords()) : "", 8 * kind.unit());
  const std::string place = fmt::format("[${}]", outputs + 1);
  std::string text;
  if (kind.atomic()) {
    text = fmt::format("{}.relaxed.{}.{}.{}{} {}{}, {}${}", outputs != 0 ? "atom" : "red", lds ? "cta" : "gpu", space,
                       atomic_name(kind), 8 * kind.bytes, outputs != 0 ? "$0, " : "", place,
                       sent.size() == 2 ? fmt::format("${}, ", outputs + 3) : "", outputs + 2);
  } else if (kind.writes()) {
    text = fmt::format("st.{}{} {}, {}", space, type, place, operand_list(2, sent.size()));
  } else {
    text = fmt::format("ld{}.{}{} {}, {}", kind.coherent ? ".relaxed.gpu" : "", space, type, operand_list(0, outputs),
                       place);
  }

  llvm::Type* word = builder_.getIntNTy(pairs ? 64 : 32);
  const std::string word_class = pairs ? "l" : "r";
  std::vector<std::string> constraints(outputs, "=" + word_class);
  constraints.insert(constraints.end(), {"b", lds ? "r" : "l"});
  constraints.insert(constraints.end(), sent.size(), word_class);
  ir::Values operands{enabled.value, lds ? low(address).value : address.value};
  llvm::append_range(operands, sent);
  for (unsigned i = 0; i < outputs; ++i) {
    constraints.push_back(std::to_string(i));
    operands.push_back(llvm::Constant::getNullValue(word));
  }
  llvm::Type* result = outputs == 0   ? builder_.getVoidTy()
                       : outputs == 1 ? word
                                      : llvm::StructType::get(builder_.getContext(), std::vector(outputs, word));
  llvm::Value* returned =
      warp_.ptx(result, fmt::format("@${} {};", outputs, text), fmt::to_string(fmt::join(constraints, ",")), operands);

  if (kind.dwords_returned() == 0) return {};
  if (pairs) return {low(U64(returned)).value, high(U64(returned)).value};
  ir::Values results;
  for (unsigned i = 0; i < outputs; ++i)
    results.push_back(outputs == 1 ? returned : builder_.CreateExtractValue(returned, i));
  return results;
}

}  // namespace gcnkit::cuda
