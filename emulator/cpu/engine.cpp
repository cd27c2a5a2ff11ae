#include "emulator/cpu/engine.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "asm/analysis/memory_model.hpp"
#include "emulator/cpu/dispatcher.hpp"
#include "emulator/cpu/observer.hpp"
#include "emulator/cpu/thread_pool.hpp"
#include "emulator/cpu/worker.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cpu {
namespace {

/// Past this, kernels that nothing else holds are dropped. The disk cache still has them.
constexpr size_t kernels_kept = 256;

bool may_observe(const isa::Instruction& instruction) { return analysis::memory_effect(instruction).may_observe(); }

}  // namespace

Engine::Compiled::Compiled(const lifter::Source& source)
    : code(source),
      flushes_denormals(lifter::FloatMode::of(source, lifter::FlushSwitch::f32_and_f64).device_flushes_f32),
      communicates(source.any_instruction(may_observe)) {}

struct Engine::State {
  unsigned threads = 0;

  std::mutex compiling;
  std::map<std::string, std::shared_ptr<const Compiled>> kernels;

  std::mutex running;
  std::vector<std::unique_ptr<Worker>> workers;
  ThreadPool pool;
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
  Dispatcher dispatcher(compiled, dispatch, stop, turn && dispatch.observer == nullptr ? state_->threads : 1);
  if (turn) {
    auto& workers = state_->workers;
    while (workers.size() < dispatcher.workers) workers.push_back(std::make_unique<Worker>());
    state_->pool.run(dispatcher.workers, [&](unsigned index) { workers[index]->work(dispatcher, index); });
  } else {
    std::make_unique<Worker>()->work(dispatcher, 0);
  }
  dispatcher.throw_if_failed();
}

}  // namespace gcnkit::cpu
