#include "emulator/cuda/memory_lowering.hpp"

#include <bit>

#include <llvm/ADT/SetVector.h>

namespace gcnkit::cuda {

using namespace lifter;

namespace {

/// What PTX needs for one instruction. It has none for three dwords, so those go one by one.
unsigned natural_alignment(AccessKind kind) { return kind.bytes == 12 ? 4 : kind.bytes; }

/// What the end of a block makes of reals and of loaded values. That leaves out most addresses, which are better made
/// late.
llvm::SmallSetVector<ir::Value, 32> data_since_last_check(llvm::BasicBlock& block, const Primitives& primitives) {
  const auto access_at = [&](ir::Value value) { return Placeholder::match(value, primitives, Primitive::access); };
  const auto last_check = llvm::find_if(llvm::reverse(block), [&](llvm::Instruction& each) {
    const auto call = access_at(&each);
    return call && call->site.access.space == Space::global;
  });
  llvm::SmallSetVector<ir::Value, 32> data;
  const auto is_data = [&](ir::Value operand) {
    return data.contains(operand) || llvm::isa<llvm::ExtractValueInst>(operand) || access_at(operand);
  };
  for (auto each = last_check == block.rend() ? block.begin() : last_check.getReverse(); each != block.end(); ++each) {
    if (each->getType()->isFPOrFPVectorTy() || (!access_at(&*each) && llvm::any_of(each->operand_values(), is_data))) {
      data.insert(&*each);
    }
  }
  return data;
}

/// A load under EXEC is followed by selects that keep the other lanes. This takes them away, if the old values are
/// there before `first`, and returns those. The predicate of the load then keeps them for nothing.
ir::Values take_over_selects(const Placeholder& load, llvm::Instruction& first) {
  const AccessKind kind = load.site.access;
  if (kind.writes() || kind.scalar || kind.bytes < 4) return {};
  ir::Values kept(kind.dwords());
  const auto take = [&](ir::Value word, unsigned index) {
    const auto keeps_others = [&](llvm::User* user) {
      auto* select = llvm::dyn_cast<llvm::SelectInst>(user);
      if (select == nullptr || select->getParent() != first.getParent() || select->getTrueValue() != word ||
          select->getCondition() != load.access().active.value) {
        return false;
      }
      const auto* old = llvm::dyn_cast<llvm::Instruction>(select->getFalseValue());
      return old == nullptr || old->getParent() != first.getParent() || old->comesBefore(&first);
    };
    const auto found = llvm::find_if(word->users(), keeps_others);
    if (found == word->user_end() || kept[index] != nullptr) return;
    auto* select = llvm::cast<llvm::SelectInst>(*found);
    kept[index] = select->getFalseValue();
    select->replaceAllUsesWith(word);
    select->eraseFromParent();
  };
  if (kind.dwords() == 1) take(load.call, 0);
  for (llvm::User* user : load.call->users()) {
    if (auto* word = llvm::dyn_cast<llvm::ExtractValueInst>(user)) take(word, word->getIndices()[0]);
  }
  std::ranges::replace(kept, nullptr, U32(0).value);
  return llvm::all_of(kept, [](ir::Value word) { return ir::known(word) == 0; }) ? ir::Values{} : kept;
}

}  // namespace

WarpMemoryLowering::WarpMemoryLowering(Warp& warp, const Source& source, const Primitives& primitives,
                                       llvm::Value* workspace)
    : warp_(warp),
      primitives_(primitives),
      congruence_(source, primitives, warp.layout),
      origins_(source, primitives, congruence_),
      kernel_{source, warp, congruence_, origins_, workspace},
      ptx_(warp),
      pieces_(warp, ptx_, source) {}

unsigned WarpMemoryLowering::alignment_of(const Access& access) const {
  unsigned alignment = natural_alignment(access.kind);
  for (ir::Value term : {access.base.value, access.displacement.value, access.offset}) {
    while (!congruence_.of(term).is_multiple_of(alignment)) alignment /= 2;
  }
  return alignment;
}

bool WarpMemoryLowering::lanes_adjoin(const Access& access) const {
  const AccessKind kind = access.kind;
  if (kind.atomic() || kind.wide || (kind.bytes != 4 && kind.bytes != 8)) return false;
  const std::array terms{access.base.value, access.displacement.value, access.offset, access.limit.value};
  return congruence_.of(access.offset).step == kind.bytes && congruence_.of(access.active.value).step == 0 &&
         llvm::all_of(terms, [&](ir::Value term) { return congruence_.of(term).first_is_multiple_of(2 * kind.bytes); });
}

AccessSite WarpMemoryLowering::site_of(const Placeholder& call, const ir::Values& kept) const {
  const Access access = call.access();
  const AccessKind kind = access.kind;
  AccessSite site{access, call.site.pc, access.active, kind.bytes, kept};
  site.is_unread = kind.space == Space::global && !kind.writes() && !kind.coherent && call.call->use_empty();
  if (alignment_of(access) < -kind.address_mask()) site.mask = kind.address_mask();
  const uint64_t farthest = uint64_t{congruence_.of(access.offset).largest_dword()} + kind.bytes;
  if (!kind.bounded || farthest <= ir::known(access.limit.value).value_or(0)) return site;

  const U32 offset(access.offset);
  site.enabled = access.active & (offset < intrinsic<ir::Function::usub_sat>(access.limit, kind.piece() - 1));
  for (ir::Value& word : site.otherwise) word = select(access.active, U32(0), U32(word)).value;
  const auto in_whole_units = [&](U32 value) {
    return kind.bytes != 12 && congruence_.of(value.value).is_multiple_of(kind.bytes);
  };
  if (kind.piece() != kind.bytes && !(in_whole_units(offset) && in_whole_units(access.limit))) {
    site.wanted = min(access.limit - offset, kind.bytes) & ~3U;
  }
  return site;
}

void WarpMemoryLowering::lower(std::span<const Placeholder> calls) {
  const auto kept =
      llvm::map_to_vector(calls, [&](const Placeholder& call) { return take_over_selects(call, *calls[0].call); });
  ir::Values results;
  insert_before(calls[0].call, [&] {
    std::vector<AccessSite> batch;
    for (size_t i = 0; i < calls.size(); ++i) batch.push_back(site_of(calls[i], kept[i]));
    if (batch[0].kind.space == Space::global) finish_arithmetic(calls);
    results = perform(batch);
  });
  auto next = results.begin();
  for (const Placeholder& call : calls) {
    const auto first = std::exchange(next, next + call.site.access.dwords_returned());
    call.replace_with({first, next});
  }
}

/// LLVM moves arithmetic down past the branch of each check, as far as its first use. All that it reads then stays
/// alive, which in a long sum is every load. So what is needed after this check is used before it.
void WarpMemoryLowering::finish_arithmetic(std::span<const Placeholder> batch) {
  llvm::BasicBlock& block = *warp_.builder.GetInsertBlock();
  const auto is_needed_later = [&](llvm::User* user) {
    const auto is_load = [&](const Placeholder& call) { return call.call == user && !call.site.access.writes(); };
    return llvm::cast<llvm::Instruction>(user)->getParent() != &block && llvm::none_of(batch, is_load);
  };
  for (ir::Value value : data_since_last_check(block, primitives_)) {
    const llvm::Type* element = value->getType()->getScalarType();
    const bool is_register = element->isIntegerTy(32) || element->isFloatTy() || element->isDoubleTy();
    if (is_register && ir::is_vector(value) && llvm::any_of(value->users(), is_needed_later)) warp_.use(value);
  }
}

ir::Values WarpMemoryLowering::perform(std::span<const AccessSite> batch) {
  std::optional<RangeCheck> range;
  if (batch[0].kind.space == Space::global) {
    range.emplace(kernel_, batch, RangeCheck::Guessing::allowed).leave_if_too_long();
  }
  const auto certain_alignment = [&](const AccessSite& access) {
    return std::max<unsigned>(alignment_of(access), -access.mask);
  };

  Bit is_awkward = false;
  for (const AccessSite& access : batch) {
    const unsigned natural = natural_alignment(access.kind);
    // A buffer's GPU address and CUDA's agree in their low bits.
    const U32 skew = low(address_of(access)) & static_cast<uint32_t>((natural - 1) & access.mask);
    if (certain_alignment(access) < natural) is_awkward = is_awkward | (access.active & (skew != 0));
    if (!ir::known(access.wanted.value)) {
      is_awkward = is_awkward | (access.active & (access.limit - 1 - U32(access.offset) < access.kind.bytes - 1));
    }
  }

  const auto each = [&](const std::optional<RangeCheck>& check, auto lower) {
    ir::Values results;
    for (const auto& [i, access] : llvm::enumerate(batch)) {
      const U64 address =
          check ? check->host_address(i) : to<U64>(ptx_.lds_address() + low(address_of(access))) & access.mask;
      if (access.kind.writes()) warp_.synchronise();
      llvm::append_range(results,
                         lower(access, {access.kind, access.kind.scalar ? address : U64(ir::spread(address.value)),
                                        access.enabled, access.data, access.otherwise}));
      // ptxas makes a branch of a coherent load's predicate, after which it might leave the threads apart.
      if (access.kind.writes() || access.kind.coherent) warp_.synchronise();
    }
    return results;
  };
  const auto all_whole = [&] {
    return each(range, [&](const AccessSite& access, const MappedAccess& piece) { return whole(access, piece); });
  };
  const bool has_guessed = range && range->has_guessed();
  const auto in_pieces = [&] {
    std::optional<RangeCheck> certain = range;
    if (has_guessed) certain.emplace(kernel_, batch, RangeCheck::Guessing::forbidden);
    if (certain) certain->leave_if_at_fault();
    ir::Values results = each(certain, [&](const AccessSite& access, const MappedAccess& piece) {
      return pieces_.perform(piece, certain_alignment(access), access.wanted);
    });
    warp_.synchronise();  // Without this, ptxas lets the threads part at the last predicate.
    return results;
  };
  const Bit is_suspect = range ? range->is_suspect() : false;
  if (ir::known(is_awkward.value) != 0 || has_guessed) {
    return ir::choose(in_any_lane(warp_, is_suspect | is_awkward).value, in_pieces, all_whole, ir::Odds::nearly_never);
  }
  const auto leave = [&] { range->is_exact() ? range->report_fault() : range->leave_if_at_fault(); };
  ir::when(in_any_lane(warp_, is_suspect).value, leave, ir::Odds::nearly_never);
  return all_whole();
}

ir::Values WarpMemoryLowering::whole(const AccessSite& access, const MappedAccess& piece) {
  // GCN has no instruction for a prefetch, so such a load is how a kernel asks for one. ptxas would drop it.
  if (access.is_unread) {
    warp_.for_each_part({piece.enabled.value, piece.address.value}, [&](const ir::Values& part) {
      warp_.ptx(warp_.builder.getVoidTy(), "@$0 prefetch.global.L2 [$1];", "b,l", part);
      return ir::Values{};
    });
    return ir::Values(piece.kind.dwords_returned(), U32(0).value);
  }
  if (!lanes_adjoin(access)) return pieces_.perform(piece, natural_alignment(piece.kind), piece.kind.bytes);
  MappedAccess joined{piece.kind, warp_.split(piece.address)[0], warp_.split(piece.enabled)[0], {}};
  joined.kind.bytes *= lanes_per_thread;
  for (unsigned part = 0; part < lanes_per_thread; ++part) {
    for (ir::Value word : piece.data) joined.data.push_back(warp_.split(U32(word))[part].value);
    for (ir::Value word : piece.otherwise) joined.otherwise.push_back(warp_.split(U32(ir::spread(word)))[part].value);
  }
  ir::Values words = ptx_.instruction(joined);
  const unsigned dwords = piece.kind.dwords_returned();
  for (unsigned i = 0; i < dwords; ++i) words[i] = warp_.merge<U32>({U32(words[i]), U32(words[dwords + i])}).value;
  words.resize(dwords);
  return words;
}

}  // namespace gcnkit::cuda
