#include "emulator/cpu/engine.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "emulator/cpu/observer.hpp"
#include "emulator/cpu/run.hpp"
#include "emulator/cpu/team.hpp"
#include "emulator/cpu/worker.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cpu {
namespace {

/// Past this, kernels that nothing else holds are dropped. The disk cache still has them.
constexpr size_t kernels_kept = 256;

/// The ways in which a wave can see what another workgroup has done since the launch.
bool looks_outside(const isa::Instruction& instruction) {
  const std::string_view name = instruction.name();
  return ((instruction.glc || instruction.gds) && instruction.dst) || name.starts_with("ds_gws_") ||
         name.starts_with("buffer_wbinvl1") || name.starts_with("s_dcache_inv");
}

}  // namespace

Engine::Compiled::Compiled(const lifter::Source& source)
    : code(source),
      flushes_denormals(lifter::FloatMode::of(source, lifter::FlushSwitch::f32_and_f64).device_flushes_f32),
      communicates(source.any_instruction(looks_outside)) {}

struct Engine::State {
  unsigned threads = 0;

  std::mutex compiling;
  std::map<std::string, std::shared_ptr<const Compiled>> kernels;

  std::mutex running;
  std::vector<std::unique_ptr<Worker>> workers;
  Team team;
};

Engine::Engine(unsigned threads) : state_(std::make_unique<State>()) {
  state_->threads = detail::host_threads(threads);
}

Engine::~Engine() = default;

unsigned Engine::threads() const { return state_->threads; }

std::shared_ptr<const Engine::Compiled> Engine::compile(const Dispatch& dispatch) {
  auto shape = lifter::Shape::of(dispatch.grid, dispatch.group, dispatch.lds_bytes, *dispatch.program.processor);
  shape.buffers_repeat = dispatch.buffers_repeat;
  if (dispatch.observer != nullptr) shape.watch = dispatch.observer->watch();
  const lifter::Source source(dispatch.program, shape);
  const std::lock_guard lock(state_->compiling);
  if (state_->kernels.size() > kernels_kept) {
    std::erase_if(state_->kernels, [](const auto& entry) { return entry.second.use_count() <= 1; });
  }
  auto& compiled = state_->kernels[source.key()];
  if (!compiled) compiled = std::make_shared<Compiled>(source);
  return compiled;
}

void Engine::run(const Compiled& compiled, const Dispatch& dispatch, const detail::Stop& stop) {
  const std::unique_lock turn(state_->running, std::try_to_lock);
  if (dispatch.observer != nullptr) dispatch.observer->begin(dispatch);
  Run run(compiled, dispatch, stop, turn && dispatch.observer == nullptr ? state_->threads : 1);
  if (turn) {
    auto& workers = state_->workers;
    while (workers.size() < run.workers()) workers.push_back(std::make_unique<Worker>());
    state_->team.run(run.workers(), [&](unsigned index) { workers[index]->work(run, index); });
  } else {
    std::make_unique<Worker>()->work(run, 0);
  }
  run.conclude();
}

}  // namespace gcnkit::cpu
