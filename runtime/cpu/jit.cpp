#include "runtime/cpu/jit.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <gcnkit/error.hpp>

#include "runtime/cpu/codegen.hpp"
#include "runtime/emulation/disk_cache.hpp"

namespace gcnkit::cpu {
namespace {

void check(llvm::Error error) {
  if (error) throw Error("cannot load compiled code: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

}  // namespace

struct NativeCode::Library {
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

NativeCode::NativeCode(const lifter::Source& source) : library_(std::make_unique<Library>()) {
  const HostTarget& host = HostTarget::get();
  const std::string object =
      emulation::cached_on_disk(host.cpu + host.features + source.key(), [&] { return generate_object(source); });
  library_->jit = checked(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  check(library_->jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  function_ = checked(library_->jit->lookup(wave_function_name)).toPtr<WaveFunction>();
}

NativeCode::~NativeCode() = default;

}  // namespace gcnkit::cpu
