// The state of a launch that a user can look at: its waves with their registers and calls, its LDS and its buffers.
//
// The interpreter keeps a wave's registers on a stack that the next wave takes over, so this has its own copy of them.
// Memory is looked at where it is. If there is a journal, it hears of every change to either.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulator/check/names.hpp"
#include "emulator/cpu/observer.hpp"
#include "emulator/debug/journal.hpp"
#include "emulator/debug/numbers.hpp"
#include "emulator/debug/source_map.hpp"

namespace gcnkit::debug {

/// Global addresses start far above LDS, so an address tells which memory it is in.
constexpr bool is_in_lds(uint64_t address) { return address >> 32 == 0; }

/// Elements in memory. With an empty shape, it is one element.
struct Array {
  uint64_t bytes() const { return volume_of(shape) * type->bits / 8; }

  uint64_t address = 0;
  const Type* type = nullptr;
  std::vector<uint64_t> shape{};
};

struct NamedArray : Array {
  std::string name;
  uint32_t position = none;  ///< among the arguments
};

/// The buffers among the arguments. `shapes` is by position, and may be short.
std::vector<NamedArray> arrays_of(const SourceMap& source, std::span<const Argument> arguments,
                                  std::span<const std::vector<uint64_t>> shapes);

struct Group;

struct Wave {
  /// How a register came by its value.
  struct Origin {
    uint32_t site = none;
    const Type* type = nullptr;  ///< null if nothing tells
  };
  template <size_t LaneCount>
  struct Register {
    std::array<uint32_t, LaneCount> lanes{};
    Origin origin;
  };
  struct Progress {
    /// The machine's current wave is about to run it. Any other wave has begun it, and lost its turn.
    uint32_t site = none;
    uint32_t previous = none;  ///< the site before, or after a return that of the call
    uint32_t stack = 0;        ///< as Machine::call() takes it
    uint32_t steps = 0;
    uint32_t barriers = 0;  ///< that it has arrived at
    bool has_ended = false;
  };
  /// What it last waited for.
  struct Wait {
    uint64_t polled = 0;        ///< the address
    uint32_t poll_site = none;  ///< of the read by which it may be watching that
    bool is_polling = false;
    uint32_t resource = 0;  ///< of GWS
    uint32_t ticket = 0;
  };

  bool has_begun() const { return now.site != none; }
  uint64_t exec() const {
    return uint64_t{scalars[isa::reg::exec + 1].lanes[0]} << 32 | scalars[isa::reg::exec].lanes[0];
  }

  const Group* group = nullptr;
  unsigned index = 0;
  uint64_t lanes = 0;  ///< those that have work-items
  Progress now;
  Wait wait;
  std::vector<Register<1>> scalars;
  std::vector<Register<wave_size>> vectors;
};

struct Group {
  uint32_t number = 0;
  std::byte* lds = nullptr;
  uint64_t begun_at = 0, ended_at = UINT64_MAX;
  std::vector<Wave> waves;
};

class Machine {
 public:
  /// A call that has not returned. Calls with the same callers are one, so a number stands for a whole stack.
  struct Call {
    uint32_t site = none;
    uint32_t caller = 0;
  };

  /// The journal may be null.
  Machine(const SourceMap& source, const cpu::Dispatch& dispatch, std::vector<NamedArray> buffers, Journal* journal);

  // These take what an Observer is told under Watch::values.
  /// Whether the step is the one that only brings the registers that a wave starts with.
  bool is_launch_of_wave(const cpu::Observer::Position& position) const;
  /// Returns false for such a step.
  bool step(const cpu::Observer::Position& position);
  /// Returns false for a register that an indexed instruction has left alone.
  bool value(unsigned number, std::span<const uint32_t, wave_size> lanes);
  void access(const cpu::Transfer& transfer);
  void gws(unsigned resource);
  /// The launch is over, so no wave is current.
  void finish();

  /// The wave that runs next; null before the launch and after it.
  const Wave* current() const { return current_; }
  /// The wave that made the last step.
  const Wave* last() const { return last_; }
  /// Those that were skipped count too.
  uint32_t groups_begun() const;
  std::vector<const Group*> resident_groups() const;
  /// Null unless the workgroup is resident.
  const Group* find_group(uint32_t number) const;
  const Call& call(uint32_t stack) const { return calls_[stack]; }
  /// The address that the wave reads at each turn of the loop that it is in, to wait for a change.
  std::optional<uint64_t> polled_by(const Wave& wave) const;
  /// "workgroup 3,1 wave 0"
  std::string name_of(const Wave& wave) const { return names.who(checker::WaveId::of(wave.group->number, wave.index)); }

  /// A register's lanes, of which a scalar has one. Throws Error if the wave has no such register.
  std::span<const uint32_t> lanes_of(const Wave& wave, unsigned number) const;
  const Wave::Origin& origin_of(const Wave& wave, unsigned number) const;
  bool has_register(unsigned number) const;
  /// From gfx90a on, the VGPRs past the first AGPR are the AGPRs again.
  bool is_second_name(unsigned number) const {
    return number >= analysis::first_vgpr + first_agpr_slot_ && number < analysis::first_agpr;
  }
  /// Throws Error unless all of the bytes exist. Only LDS needs the workgroup.
  std::span<const std::byte> memory(uint64_t address, uint64_t size, const Group* group) const;
  /// The named array that holds the address, or null.
  const NamedArray* array_at(uint64_t address) const;
  /// "tile+16", or else the address.
  std::string describe(uint64_t address) const;

  const SourceMap& source;
  const cpu::Dispatch& dispatch;
  const Dim3 group_counts;
  const checker::Names names;
  const std::vector<NamedArray> arrays;  ///< the buffers, the arrays of LDS, and the code object's variables

 private:
  uint64_t time() const { return journal_ != nullptr ? journal_->time() : 0; }
  void save(auto& object) {
    const auto bytes = std::as_writable_bytes(std::span(&object, 1));
    if (journal_ != nullptr) journal_->save(bytes.data(), bytes.size());
  }
  unsigned vector_slot(unsigned number) const;
  void launch_wave(const cpu::Observer::Position& position);
  void complete_instruction();
  void move_to(Wave* wave);
  void follow_calls(Wave::Progress& progress, const CodeSite& next);
  void note_poll(const CodeSite& site, uint64_t address);
  const Type* type_of_result(const CodeSite& site) const;
  const cpu::Region* region_at(uint64_t address);

  Journal* const journal_;
  const unsigned first_agpr_slot_;
  unsigned vector_count_ = 0;
  std::vector<const Type*> result_types_;  ///< by site
  std::map<uint32_t, Group> groups_;
  std::deque<uint32_t> ended_groups_;  ///< those that the journal can still bring back
  uint32_t forgotten_groups_ = 0;
  std::vector<Call> calls_{1};
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> stacks_;
  std::vector<cpu::Region> regions_;
  Wave* current_ = nullptr;
  Wave* last_ = nullptr;
  Wave* launched_ = nullptr;      ///< while its first registers come
  const Type* loaded_ = nullptr;  ///< the type of the array that the current instruction reads
};

}  // namespace gcnkit::debug
