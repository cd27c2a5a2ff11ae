#include "emulator/host/compilation.hpp"

#include <cfenv>
#include <chrono>
#include <cstdlib>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "emulator/lifter/llvm_failure.hpp"

namespace gcnkit::emulation {
namespace {

constexpr auto report_interval = std::chrono::milliseconds(20);

/// The threads of abandoned compilations. They must end before LLVM's static objects are destroyed.
class AbandonedThreads {
 public:
  static void add(std::jthread thread) {
    thread.request_stop();
    const std::lock_guard lock(all().mutex_);
    all().threads_.push_back(std::move(thread));
    std::atexit([] {  // This runs before the destructors of all that the compilation has made so far.
      const std::lock_guard lock(all().mutex_);
      all().threads_.clear();
    });
  }

 private:
  static AbandonedThreads& all() {
    static AbandonedThreads threads;
    return threads;
  }

  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::shared_ptr<void> compile_watched(std::function<std::shared_ptr<void>()> compile, const std::string& title,
                                      const CompileObserver& on_compile) {
  if (!on_compile) return compile();
  const auto start = std::chrono::steady_clock::now();
  // The promise goes first, so a result that nobody takes is destroyed while `compile` still holds what it was made
  // with.
  std::promise<std::shared_ptr<void>> promise;
  auto result = promise.get_future();
  auto task = [compile = std::move(compile), promise = std::move(promise)](std::stop_token token) mutable {
    auto outcome = std::move(promise);
    std::fesetenv(FE_DFL_ENV);  // A worker that flushes denormals may have started the thread.
    lifter::abandon_compilations_on(std::move(token));
    try {
      outcome.set_value(compile());
    } catch (...) {
      outcome.set_exception(std::current_exception());
    }
  };
  std::jthread thread;
  try {
    thread = std::jthread(std::move(task));
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::out_of_memory, "cannot compile " + title + ": " + error.what());
  }
  try {
    while (result.wait_for(report_interval) != std::future_status::ready) {
      on_compile(title, std::chrono::steady_clock::now() - start);
    }
  } catch (...) {
    result = {};
    AbandonedThreads::add(std::move(thread));
    throw;
  }
  return result.get();
}

}  // namespace gcnkit::emulation
