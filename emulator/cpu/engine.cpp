#include "emulator/cpu/engine.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "emulator/cpu/dispatcher.hpp"
#include "emulator/cpu/observer.hpp"
#include "emulator/cpu/thread_pool.hpp"
#include "emulator/cpu/worker.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cpu {
namespace {

/// Past this, kernels that nothing else holds are dropped. The disk cache still has them.
constexpr size_t kernels_kept = 256;

}  // namespace

struct Engine::State {
  unsigned threads = 0;

  std::mutex finding;
  std::map<std::string, std::shared_ptr<Compiled>> kernels;

  std::mutex running;
  std::vector<std::unique_ptr<Worker>> workers;
  ThreadPool pool;
};

Engine::Engine(unsigned threads) : state_(std::make_unique<State>()) {
  state_->threads = detail::host_threads(threads);
}

Engine::~Engine() = default;

unsigned Engine::threads() const { return state_->threads; }

std::shared_ptr<Engine::Compiled> Engine::compile(const Dispatch& dispatch) {
  const auto source = source_of(dispatch);
  const std::string key = source->key();
  std::unique_lock lock(state_->finding);
  if (state_->kernels.size() > kernels_kept) {
    std::erase_if(state_->kernels, [](const auto& entry) { return entry.second.use_count() <= 1; });
  }
  auto& entry = state_->kernels[key];
  if (!entry) entry = std::make_shared<Compiled>(*source, key);
  auto compiled = entry;
  lock.unlock();
  compiled->prepare(dispatch);
  return compiled;
}

void Engine::run(Compiled& compiled, const Dispatch& dispatch, const detail::Stop& stop) {
  if (dispatch.observer != nullptr && dispatch.observer->runs(compiled, dispatch, stop)) return;
  const std::unique_lock turn(state_->running, std::try_to_lock);
  if (dispatch.observer != nullptr) dispatch.observer->begin(dispatch);
  while (true) {
    Dispatcher dispatcher(compiled, dispatch, stop, turn && dispatch.observer == nullptr ? state_->threads : 1);
    if (turn) {
      auto& workers = state_->workers;
      while (workers.size() < dispatcher.workers) workers.push_back(std::make_unique<Worker>());
      state_->pool.run(dispatcher.workers, [&](unsigned index) { workers[index]->work(dispatcher, index); });
    } else {
      std::make_unique<Worker>()->work(dispatcher, 0);
    }
    if (dispatcher.function() == nullptr) compiled.count_interpreted(dispatcher.elapsed());
    if (!dispatcher.prepare_to_restart()) return dispatcher.throw_if_failed();
  }
}

}  // namespace gcnkit::cpu
