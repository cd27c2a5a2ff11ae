#include "emulator/check/clock.hpp"

#include <algorithm>

namespace gcnkit::checker {
namespace {

constexpr unsigned fan_out = 8;

void raise(auto& ours, const auto& theirs) {
  for (size_t i = 0; i < ours.size(); ++i) ours[i] = std::max(ours[i], theirs[i]);
}

void join_times(GroupTimes& ours, const GroupTimes& theirs) {
  for (size_t wave = 0; wave < ours.size(); ++wave) {
    raise(ours[wave].issued, theirs[wave].issued);
    raise(ours[wave].finished, theirs[wave].finished);
    raise(ours[wave].dropped, theirs[wave].dropped);
    ours[wave].writing_back = std::max(ours[wave].writing_back, theirs[wave].writing_back);
    ours[wave].written_back = std::max(ours[wave].written_back, theirs[wave].written_back);
  }
}

using SharedTimes = std::shared_ptr<const GroupTimes>;

SharedTimes join_shared(const SharedTimes& ours, const SharedTimes& theirs) {
  if (ours == theirs || !theirs) return ours;
  if (!ours) return theirs;
  GroupTimes both = *ours;
  join_times(both, *theirs);
  if (both == *ours) return ours;
  return both == *theirs ? theirs : std::make_shared<const GroupTimes>(std::move(both));
}

}  // namespace

/// A workgroup's number spells the way to its node, from the lowest digit up.
struct VectorClock::Node {
  bool operator==(const Node& other) const { return times == other.times && children == other.children; }
  bool is_known_to_cover(const Tree& other) const {
    return !covered.owner_before(other) && !other.owner_before(covered);
  }

  SharedTimes times{};
  std::array<Tree, fan_out> children{};
  /// The last tree that a join found to add nothing to this one. After a barrier every workgroup makes the same join.
  mutable std::weak_ptr<const Node> covered{};
};

VectorClock::VectorClock(uint32_t group, const GroupTimes& times) {
  auto node = std::make_shared<Node>();
  root_ = node;
  for (; group != 0; group /= fan_out) {
    auto child = std::make_shared<Node>();
    node->children[group % fan_out] = child;
    node = std::move(child);
  }
  node->times = std::make_shared<const GroupTimes>(times);
}

const GroupTimes* VectorClock::find(uint32_t group) const {
  const Node* node = root_.get();
  for (; node != nullptr && group != 0; group /= fan_out) node = node->children[group % fan_out].get();
  return node != nullptr ? node->times.get() : nullptr;
}

const Times& VectorClock::of(WaveId wave) const {
  static constexpr Times nothing;
  const GroupTimes* times = find(wave.group());
  return times != nullptr ? (*times)[wave.in_group()] : nothing;
}

VectorClock::Tree VectorClock::join(const Tree& ours, const Tree& theirs) {
  if (ours == theirs || !theirs) return ours;
  if (!ours) return theirs;
  if (theirs->is_known_to_cover(ours)) return theirs;
  if (ours->is_known_to_cover(theirs)) return ours;
  Node both{join_shared(ours->times, theirs->times)};
  for (unsigned i = 0; i < fan_out; ++i) both.children[i] = join(ours->children[i], theirs->children[i]);
  if (both == *theirs) {
    theirs->covered = ours;
    return theirs;
  }
  Tree joined = both == *ours ? ours : std::make_shared<const Node>(std::move(both));
  joined->covered = theirs;
  return joined;
}

VectorClock WaveClock::release() const {
  VectorClock all = others;
  all.join({group, own_group});
  return all;
}

void WaveClock::acquire(const VectorClock& knowledge) {
  others.join(knowledge);
  if (const GroupTimes* times = knowledge.find(group)) join_times(own_group, *times);
}

void WaveClock::join(const WaveClock& sibling) {
  others.join(sibling.others);
  join_times(own_group, sibling.own_group);
}

}  // namespace gcnkit::checker
