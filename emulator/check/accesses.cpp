#include "emulator/check/accesses.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

using emulation::AccessKind;
using emulation::Space;

/// The list of a region's reads may take this many times its size. Past that, the shadow is the cheaper.
constexpr uint64_t largest_list_ratio = 2;

Mode mode_of(AccessKind kind, const CodeSite& site) {
  if (kind.writes()) return kind.atomic() ? Mode::atomic : Mode::write;
  return kind.space == Space::global && site.reach >= Scope::device ? Mode::coherent_read : Mode::read;
}

bool is_within_limit(const cpu::Transfer& transfer, const LaneRun& run) {
  return transfer.bytes_in_range(run.lane + run.count - 1) == run.bytes;
}

/// Whether the lanes that touch those bytes of the line store what is there. `first` is the run's place on the host.
bool stores_what_is_there(const cpu::Transfer& transfer, const LaneRun& run, const std::byte* first, uint64_t line,
                          uint64_t bytes) {
  const AccessKind kind = transfer.request.kind;
  for (unsigned i = 0; i < run.count; ++i) {
    for (unsigned done = 0; done < run.bytes; done += kind.unit()) {
      const unsigned offset = i * run.stride + done;
      const int start = run.address + offset - line, end = start + kind.unit();
      if (end <= 0 || start >= static_cast<int>(line_bytes) || (byte_mask(start, end) & bytes) == 0) continue;
      if (std::memcmp(first + offset, &transfer.context.data[done / 4][run.lane + i], kind.unit()) != 0) return false;
    }
  }
  return true;
}

}  // namespace

Accesses::Accesses(Log& log, Lints& lints, L2Caches& l2, const cpu::Dispatch& dispatch)
    : log_(log),
      lints_(lints),
      l2_(l2),
      has_long_lines_(has(*log.code.program.processor, Feature::long_cache_lines) && log.code.reads_die()),
      memory_(*dispatch.memory),
      lds_bytes_(dispatch.lds_bytes),
      image_address_(dispatch.image_address),
      signalling_(log.code, log.places.scopes_mean_atomics()),
      values_(log.code) {
  // A descriptor of scratch is swizzled. It comes first among the user SGPRs, except in Mesa's shaders.
  const bool is_architected = has(*dispatch.program.processor, Feature::architected_scratch);
  if (!is_architected && dispatch.program.object == nullptr && dispatch.user_sgprs[1] >> 31 == 0) return;
  scratch_.address = is_architected ? dispatch.scratch_address
                                    : dispatch.user_sgprs[0] | uint64_t{dispatch.user_sgprs[1] & 0xffff} << 32;
  scratch_.size =
      uint64_t{dispatch.scratch_bytes_per_wave} * detail::waves_in(dispatch.group) * dispatch.resident_groups;
}

// Scratch passes from one workgroup to the next, and holds spilled registers whether they are defined or not.
bool Accesses::is_private(const CodeSite& site, const cpu::Transfer& transfer) const {
  if (site.step.has(Trait::scratch) || uses_scratch_descriptor_) return true;
  return transfer.request.kind.space == Space::global && transfer.request.base - scratch_.address < scratch_.size;
}

void Accesses::access(ShadowWave& wave, const cpu::Transfer& transfer) {
  const AccessKind kind = transfer.request.kind;
  const CodeSite& site = *wave.site;
  wave.registers.access(site, transfer);
  if (is_private(site, transfer)) return;
  const bool is_plain_store = kind.operation == emulation::Operation::store;
  if (kind.writes() && !(is_plain_store && kind.space == Space::lds)) wave.registers.store(site, transfer);
  if (site.instruction.lds && kind.space == Space::global) {
    for (unsigned lane = 0; lane < wave_size; ++lane) sources_[lane] = transfer.address(lane);
  }
  Stamp stamp = wave.stamp(kind.space == Space::lds ? wave.lds_queue_now() : site.queue);
  if (site.queue == no_queue) stamp.time = wave.times().finished[lds_queue];  // an ALU operand is read at once
  stamp.mode = mode_of(kind, site);
  signalling_.classify(wave, stamp, transfer);
  const bool lanes_are_apart =
      kind.space == Space::lds ? access_lds(wave, transfer, stamp) : access_global(wave, transfer, stamp);
  if (!kind.writes() && (!lanes_are_apart || kind.scalar)) wave.recent_loads.add(site, transfer);
  if (is_plain_store && !lanes_are_apart && !site.instruction.lds) check_lost_updates(log_, values_, wave, transfer);
}

bool Accesses::access_lds(ShadowWave& wave, const cpu::Transfer& transfer, const Stamp& stamp) {
  const AccessKind kind = transfer.request.kind;
  Races races(log_, signalling_, values_, l2_, wave, Space::lds);
  const bool signals = signalling_.begin(wave, stamp, transfer);
  const bool overwrites = stamp.mode == Mode::write || kind.operation == emulation::Operation::swap;
  const bool is_load_into_lds = wave.site->step.is(analysis::is::load_to_lds);
  const auto is_inside = [&](const LaneRun& run) {
    // Compilers widen an aligned load past the end of an array. What it fetches there counts as unwritten.
    const uint64_t last = run.only(run.count - 1).address;
    const bool may_be_widened = !kind.writes() && last % std::bit_ceil(run.bytes) == 0;
    return run.address < lds_bytes_ && last + (may_be_widened ? 1 : run.bytes) <= lds_bytes_ &&
           is_within_limit(transfer, run);
  };
  const auto access_run = [&](const LaneRun& run) {
    bool unwritten = false;
    for_each_line(run, stamp, [&](uint64_t address, const Record& record) {
      LdsLine& line = wave.group->lds[address / line_bytes];
      if (signals) signalling_.access(address, record.bytes, line.accesses);
      races.access(line.accesses, record, address, [&](uint64_t, uint64_t bytes) {
        return (!is_load_into_lds || line.source == sources_[record.lane]) &&
               stores_what_is_there(transfer, run, transfer.request.lds + run.address, address, bytes);
      });
      if (is_load_into_lds) line.source = sources_[record.lane];
      unwritten |= (record.bytes & ~line.written) != 0;
    });
    if (unwritten && stamp.mode != Mode::write) load_unwritten(wave, run);
    if (unwritten && overwrites) {
      for_each_line(run, stamp, [&](uint64_t address, const Record& record) {
        wave.group->lds[address / line_bytes].written |= record.bytes;
      });
    }
    if (stamp.mode == Mode::write && wave.registers.stores_undefined()) store_undefined(wave, run);
  };
  const bool ascends = for_each_run(transfer, [&](const LaneRun& run) {
    lints_.access_lds(*wave.site, run);
    if (is_inside(run)) return access_run(run);
    for (unsigned i = 0; i < run.count; ++i) {
      const LaneRun lane = run.only(i);
      is_inside(lane) ? access_run(lane) : report_bounds(wave, Space::lds, stamp, lane);
    }
  });
  if (wave.site->step.has(Trait::transposes)) wave.registers.transpose(*wave.site);
  dwords_moved_ += kind.dwords();
  return ascends;
}

// Compilers widen loads, so a dword counts as written if any of its bytes is.
void Accesses::load_unwritten(ShadowWave& wave, const LaneRun& run) const {
  for (unsigned i = 0; i < run.count; ++i) {
    for (unsigned done = 0; done < run.bytes; done += 4) {
      const uint64_t address = run.only(i).address + done;
      const int byte = address % line_bytes;
      if ((wave.group->lds[address / line_bytes].written & byte_mask(byte, byte + std::min(run.bytes, 4U))) == 0) {
        wave.registers.load_unwritten(*wave.site, dwords_moved_ + done / 4, run.lane + i, address,
                                      wave.group->lds_origins);
      }
    }
  }
}

// LDS is no result, so it only passes an undefined value on, by counting as unwritten.
void Accesses::store_undefined(ShadowWave& wave, const LaneRun& run) const {
  for (unsigned i = 0; i < run.count; ++i) {
    for (unsigned done = 0; done < run.bytes; done += 4) {
      const uint64_t address = run.only(i).address + done;
      const int byte = address % line_bytes;
      if (wave.registers.store_in_lds(*wave.site, dwords_moved_ + done / 4, run.lane + i, address,
                                      wave.group->lds_origins)) {
        wave.group->lds[address / line_bytes].written &= ~byte_mask(byte, byte + std::min(run.bytes, 4U));
      }
    }
  }
}

void Accesses::shadow(Races& races, const ShadowWave& wave, const Stamp& stamp, const LaneRun& run, bool signals,
                      Races::KeepsBytes keeps_bytes) {
  for_each_line(run, stamp, [&](uint64_t address, const Record& record) {
    ShadowLine& line = shadow_.line_at(address);
    if (signals) {
      check_reach(log_, wave, line, record, address);
      signalling_.access(address, record.bytes, line.accesses);
    }
    races.access(line.accesses, record, address, keeps_bytes);
    if (stamp.queue == lds_queue) return;  // GDS has no cache
    has_stored_scalars_ |= stamp.writes() && stamp.queue == scalar_queue;
    if (stamp.writes()) return write_line(wave, line, record);
    if (has_stored_scalars_) check_scalar_stores(log_, scalar_write_backs_, wave, line, record, address);
    read_line(log_, wave, line, record, address);
    if (has_long_lines_ && stamp.queue == vector_queue) {
      read_other_half(wave, shadow_.line_at(address ^ line_bytes), record);
    }
  });
}

void Accesses::begin_writing(Region& region) {
  region.written = true;
  if (image_address_ - region.address < region.size) variables_ = {region, {region.host, region.host + region.size}};
}

// With no writes there is nothing to order, so a wave that knows nothing can stand in for the readers.
void Accesses::begin_shadowing(Region& region) {
  ShadowWave reader;
  reader.clock.group = UINT32_MAX;
  Races races(log_, signalling_, values_, l2_, reader, Space::global);
  for (; !region.reads.empty(); region.reads.pop_front()) {
    const auto& [stamp, run] = region.reads.front();
    reader.id = stamp.wave;
    reader.site = &log_.site_of(stamp);
    shadow(races, reader, stamp, run, false, {});
  }
  region.shadowed = true;
}

bool Accesses::access_global(ShadowWave& wave, const cpu::Transfer& transfer, const Stamp& stamp) {
  Races races(log_, signalling_, values_, l2_, wave, Space::global);
  const bool signals = signalling_.begin(wave, stamp, transfer);
  const auto access_run = [&](Region& region, const LaneRun& run) {
    if (stamp.writes() && !region.written) begin_writing(region);
    if (!region.shadowed) {
      const bool has_room = region.reads.size() * sizeof(Read) < largest_list_ratio * region.size;
      if (!region.written && has_room) return region.reads.push_back({stamp, run});
      begin_shadowing(region);
    }
    shadow(races, wave, stamp, run, signals, [&](uint64_t line, uint64_t bytes) {
      return stores_what_is_there(transfer, run, region.host + (run.address - region.address), line, bytes);
    });
  };
  return for_each_run(transfer, [&](const LaneRun& run) {
    if (Region* region = is_within_limit(transfer, run) ? region_of(run) : nullptr) return access_run(*region, run);
    for (unsigned i = 0; i < run.count; ++i) {
      LaneRun lane = run.only(i);
      lane.bytes = transfer.bytes_in_range(lane.lane);
      if (lane.bytes == 0) continue;
      Region* region = region_of(lane);
      region != nullptr ? access_run(*region, lane) : report_bounds(wave, Space::global, stamp, lane);
    }
  });
}

Accesses::Region* Accesses::region_of(const LaneRun& run) {
  const auto holds = [&](const Region& region) { return run.address - region.address < region.size; };
  if (last_region_ == nullptr || !holds(*last_region_)) {
    if (const auto known = std::ranges::find_if(regions_, holds); known != regions_.end()) {
      last_region_ = &*known;
    } else if (const auto found = memory_.find(run.address)) {
      last_region_ = &regions_.emplace_back(Region{*found});
    } else {
      return nullptr;
    }
  }
  return run.address + run.extent() <= last_region_->address + last_region_->size ? last_region_ : nullptr;
}

bool Accesses::wrote_elsewhere() const {
  return std::ranges::any_of(regions_, [&](const Region& region) {
    return region.written && region.address != variables_.region.address &&
           log_.names.buffer_near(region.address) == nullptr;
  });
}

void Accesses::report_bounds(const ShadowWave& wave, Space space, Stamp stamp, const LaneRun& lane) {
  const uint64_t address = lane.address;
  Symptom* symptom = log_.add(Finding::Kind::out_of_bounds, *wave.site, *wave.site);
  if (symptom == nullptr) return;
  stamp.lane = lane.lane;
  std::string bounds = "which is in no buffer";
  const std::string guard = log_.places.worded("mask the lanes that lie outside", "test the index first");
  symptom->fix = guard + ", or pass a larger buffer";
  symptom->causes = {{Cause::Kind::address, {log_.names.object_at(space, address), stamp.writes()}}};
  if (space == Space::lds) {
    const bool by_m0 = address < lds_bytes_ && address + lane.bytes <= lds_bytes_;
    bounds = by_m0 ? "which is past the limit in M0" : fmt::format("but the workgroup has {} bytes of LDS", lds_bytes_);
    symptom->fix = by_m0 ? "set M0 to -1 first"
                         : guard + log_.places.worded(", or declare more LDS", ", or make the local array larger");
  } else if (const NamedBuffer* buffer = log_.names.buffer_near(address)) {
    bounds = fmt::format("but that buffer has {} bytes", buffer->size);
  }
  symptom->message = fmt::format("{} {} {} byte{} at {}, {}", log_.names.who(stamp, address), verb_of(stamp.mode),
                                 lane.bytes, lane.bytes == 1 ? "" : "s", log_.names.where(space, address), bounds);
}

}  // namespace gcnkit::checker
