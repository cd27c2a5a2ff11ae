#include "emulator/check/waves.hpp"

#include <algorithm>
#include <utility>

namespace gcnkit::checker {
namespace {

void finish_all_but(Times& times, Queue queue, uint32_t in_flight) {
  times.finished[queue] =
      std::max(times.finished[queue], times.issued[queue] - std::min(times.issued[queue], in_flight));
}

/// The loads that the wave knows of have left nothing in the cache.
void drop_fills(Wave& wave, Queue queue) {
  for (Times& times : wave.clock.own_group) times.dropped[cache_of(queue)] = times.issued[queue];
}

}  // namespace

void Wave::issue(const Processor& processor) {
  ++times().issued[site->queue];
  if (site->step.is(analysis::is::flat)) ++times().issued[lds_queue];
  wait(processor, isa::no_wait(processor));  // a counter cannot pass its largest value
}

void Wave::wait(const Processor& processor, isa::Counts counts) {
  finish_all_but(times(), vector_queue, counts[isa::vmcnt]);
  finish_all_but(times(), lds_queue, counts[isa::lgkmcnt]);
  // Compilers rely on a gfx90a keeping one workgroup's requests in order: only the wave that signals waits.
  if (counts[isa::vmcnt] == 0 && processor.unified_vgprs) {
    for (Times& sibling : clock.own_group) finish_all_but(sibling, vector_queue, 0);
  }
  if (counts[isa::lgkmcnt] != 0) return;
  finish_all_but(times(), scalar_queue, 0);
  finish_all_but(times(), gws_queue, 0);
  if (std::exchange(invalidating_scalars, false)) drop_fills(*this, scalar_queue);
}

void Wave::invalidate(Queue queue) {
  auto& [last, before_last] = invalidates[cache_of(queue)];
  std::swap(last, before_last);
  last.time = times().issued[queue];
  last.before = clock;
  if (queue == scalar_queue) {
    invalidating_scalars = true;
  } else {
    drop_fills(*this, queue);
  }
}

}  // namespace gcnkit::checker
